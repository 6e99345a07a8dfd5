import json
import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import unidata
from helpers import write_images
from unidata_change.sample_data import write_towns
from unidata_episodes.sample_data import write_ads
from unidata_images.sample_data import write_shapes
from unidata_traffic.sample_data import write_speeds

ROOT = Path(__file__).parent.parent


def run(*arguments, code=0):
    command = [Path(sys.executable).with_name("unidata"), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == code and "Traceback" not in result.stderr, result.stderr
    return result


@pytest.mark.parametrize(
    ("write", "kind", "settings"),
    [
        (write_shapes, "images", []),
        (write_speeds, "traffic", ["-s", "lag=6"]),
        (write_towns, "change", ["-s", "tile-size=64"]),
        (
            write_ads,
            "episodes",
            ["-s", "task=ad", "-s", "label=click", "-s", "features=taste,age", "-s", "shots=4"],
        ),
    ],
)
def test_inspect_prints_python_that_runs(tmp_path, write, kind, settings):
    facts, names = json.loads(run("inspect", write(tmp_path), "--json", *settings).stdout), {}
    exec(facts["python"], names)
    assert facts["kind"] == kind and len(names["data"]) == facts["samples"] and len(names["batch"]) >= 2


def test_the_commands_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_ads(tmp_path), write_shapes(tmp_path, 4).rename("flowers"), write_towns(tmp_path, 2).rename("LEVIR")
    for line in re.findall(r"^unidata (.*)", (ROOT / "docs/checking.md").read_text(), re.MULTILINE):
        assert run(*shlex.split(line)).stderr == ""
    assert Path("batch.png").read_bytes().startswith(b"\x89PNG")


def test_check_exits_with_one_on_errors(tmp_path):
    write_images(tmp_path, ["a/1.png", "a/2.png"])
    assert "errors: 0" in run("check", tmp_path).stdout
    (tmp_path / "a/2.png").write_text("cut")
    assert json.loads(run("check", tmp_path, "--json", code=1).stdout)[0]["items"][0][0] == "a/2.png"
    (tmp_path / "t.csv").write_text("task,label,x\n1,0,\n1,1,2\n")
    settings = ["--kind=episodes", "-s", "task=task", "-s", "label=label", "-s", "features=x"]
    assert (
        "line 2 has no value in 'x'" in run("check", tmp_path / "t.csv", *settings, "--json", code=1).stdout
    )


def test_bad_input_gets_one_line(tmp_path):
    write_images(tmp_path, ["a/1.png"])
    for arguments in (
        ["nowhere"],
        [tmp_path, "-s", "colour=1"],
        [tmp_path, "-s", "image_size=big"],
        [tmp_path, "--kind=x"],
    ):
        assert re.fullmatch(r"error: .*\n", run("inspect", *arguments, code=1).stderr)
    assert run("--version").stdout == f"unidata {unidata.__version__}\n"


def test_clearing_the_cache_removes_only_our_entries(tmp_path, cache_folder):
    unidata.ImageDataset(write_images(tmp_path, ["a/1.png"])).get_batch()
    (cache_folder / "mine.txt").touch()
    (name,) = json.loads(run("cache", "list", "--json").stdout)["bytes"]
    assert (cache_folder / name).stat().st_mode & 0o077 == 0
    run("cache", "clear")
    assert not (cache_folder / name).exists() and (cache_folder / "mine.txt").exists()


def test_progress_shows_on_a_terminal_only():
    code = "import time, unidata.support.progress as p; [time.sleep(0.1) for _ in p.tracked(range(9), 'Waiting', 9)]"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", code], stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=True
    )
    assert b"Waiting" in os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)


def test_the_example_plug_in_works_once_installed_beside_a_broken_one(tmp_path, monkeypatch):
    plug_in, site = ROOT / "examples/audio_plugin", tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, plug_in], check=True
    )
    (broken := site / "broken-1.dist-info").mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (broken / "entry_points.txt").write_text("[unidata.datasets]\nbroken = no_such_module:Kind\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    clips = tmp_path / "clips"
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={clips}", plug_in],
        check=True,
    )
    result = run("inspect", clips / "test_the_promises0", "-s", "frames=100")
    assert re.search(r"kind +audio", result.stdout) and "'broken'" in result.stderr
    (
        run("check", clips / "test_the_promises0"),
        run("show", clips / "test_the_promises0", "-o", tmp_path / "a.png"),
    )


def test_inspect_describes_faulty_data_and_prints_each_way_to_open_it(tmp_path):
    rows = [f"13.03.2024 {hour:02}:00\t{('987', '1.234')[hour % 2]}" for hour in range(24)]
    (tmp_path / "t.txt").write_text("\n".join(["Zeit\tPKW Süd", *rows]), encoding="cp1252")
    facts = json.loads(run("inspect", tmp_path / "t.txt", "--kind=traffic", "--json").stdout)
    assert "encoding=" in facts["faults"][0] and "decimal=" in facts["faults"][-1]
    found = []
    for program in (facts["python"], *facts["other ways"]):
        exec(program, names := {})
        found.append(round(float(names["data"].values.max())))
    assert found == [987, 1234]
    settings = ["--kind=traffic", "-s", "encoding=cp1252", "-s", "decimal=,"]
    assert re.search(
        r"inferred .*separator: '\\t'", run("inspect", tmp_path / "t.txt", *settings).stdout, re.S
    )


def test_inspect_offers_the_roles_of_a_task_table_or_else_its_columns(tmp_path):
    (tmp_path / "t.csv").write_text("user_id,age,click\n" + "1,30,0\n2,40,1\n" * 4)
    exec(json.loads(run("inspect", tmp_path / "t.csv", "--json").stdout)["python"], names := {})
    assert names["data"].tasks.tolist() == [1, 2] and list(names["data"].columns) == ["age"]
    (tmp_path / "t.csv").write_text("name,age\nAnn,30\n")
    assert "name: text, age: number" in run("inspect", tmp_path / "t.csv", code=1).stdout


def test_check_goes_on_past_a_fault_that_an_option_settles(real_data):
    report = json.loads(run("check", real_data / "change/bit_levir", "--json", code=1).stdout)
    assert report[0]["code"] == "cannot open" and any(
        "missing='skip'" in one["message"] for one in report[1:]
    )
