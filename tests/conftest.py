import importlib.util
import multiprocessing
import os
import re
from pathlib import Path

import pytest

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # it would look for a newer release online
os.environ["HF_DATASETS_OFFLINE"] = "1"  # it would report each dataset that is loaded
os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side, and OpenMP spins while it waits for a core
multiprocessing.set_forkserver_preload(["torch", "unidata.vision"])  # or each worker would import them anew


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Paddle has no build for the newest Python, so its tests are marked, and run in an environment of their own."""
    for item in items:
        if re.search("paddle(?!rs)", item.name) or "paddle" in item.fixturenames:
            item.add_marker("paddle")
        if item.get_closest_marker("paddle") and not importlib.util.find_spec("paddle"):
            item.add_marker(pytest.mark.skip(reason="Paddle is not installed"))


@pytest.fixture
def paddle():
    return importlib.import_module("paddle")


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """Each test has a default cache of its own."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("UNIDATA_CACHE", str(folder))
    monkeypatch.delenv("UNIDATA_CACHE_GB", raising=False)
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("UNIDATA_REAL_DATA"):
        pytest.skip("UNIDATA_REAL_DATA is not set")
    return Path(os.environ["UNIDATA_REAL_DATA"]).resolve()


@pytest.fixture(params=["numpy", "torch", "paddle"])
def framework(request):
    return request.param
