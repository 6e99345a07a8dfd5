"""The table reader, against pandas and against values written out by hand."""

import datetime
import decimal
import gzip
import pickle
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from unidata import ArrayDataset, DataError, TrafficDataset
from unidata.plugin import Inferences, TableOptions, pickles, tables

pytestmark = pytest.mark.filterwarnings(
    "ignore:serializing objects with pickle", "ignore:\\nyour performance"
)
HOURS = pd.date_range("2024-03-13", periods=30, freq="h", unit="ns")


@pytest.fixture
def read(tmp_path):
    def read(text, hints=None, **options):
        (tmp_path / "t.csv").write_text(text, newline="")
        return tables.read_table(tmp_path / "t.csv", TableOptions(**options), hints or tables.Hints())

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nx y,1\nz,2\n",
        'a, b\n"x y", "1"\nz, 2\n',
        "a::b\nx y::1\nz::2\n",
        'a   b\n"x y"  1\n  z\t2\n',
        "sep=;\na;b;\nx y;1;\n;;\nz;2;\n",
        "latitude,longitude,height\n52.5,13.4,38\n\na,b\nx y,1\nz,2\n",
        "\N{BYTE ORDER MARK}a|b\rx y|1\rz|2\r",
    ],
)
def test_separators_titles_and_quotes(read, text):
    assert read(text).columns.to_pydict() == {"a": ["x y", "z"], "b": ["1", "2"]}


def test_what_the_first_lines_do_not_show_is_still_read_rightly(read):
    table = read("a,b\n" + "x,1.234\n" * 30_000 + ' "y, z","2,5"\n')
    assert table.values("a")[-1] == "y, z" and tables.numbers(table, "b")[[0, -1]].tolist() == [1234, 2.5]


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("196\t242\t3\n186\t302\t3\n", False),
        ("0,1,2,3\n5,2,7,1\n4,4,1,0\n", True),
        ("a.jpg,cat\nb.jpg,dog\n", False),
        ("file,kind\nb.jpg,dog\n", True),
        ("u1,cat\nu2,dog\nu3,cat\n", False),
        (",7,9\n0,1.5,2\n1,3,4\n", True),
        (",1.5,2\n3,1.5,2\n4,3,4\n", False),
        ("1.5,error,2.5\n1,2,3\n4,5,6\n", False),
        ("when,0.5,1.5\n2024-01-01,1,2\n", True),
    ],
)
def test_a_header_is_unlike_the_rows_below_it(read, text, has_header):
    table = read(text)
    assert table.has_header == has_header and len(table) == text.count("\n") - (1 if has_header else 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "line 2.*Close the quote"),
        ("a,b\nr1,1,2\nr2,3,4\n", "names 2 columns"),
        ("a,b\n", "no rows below"),
        ("\n\n", "is empty"),
    ],
)
def test_a_broken_table_is_explained(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_doubt_shows_each_reading_and_its_option_gives_that(read):
    with pytest.raises(
        DataError, match=r"line 3.*'\.' it is the number 1\.234.*',' it is the number 1234"
    ) as caught:
        tables.numbers(read("a\tb\nx\t987\ny\t1.234\n"), "b")
    choices = pickle.loads(pickle.dumps(caught.value)).choices
    found = [tables.numbers(read("a\tb\nx\t987\ny\t1.234\n", **choice), "b")[1] for choice in choices]
    assert found == [1.234, 1234]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%d-%m-%y %I:%M:%S %p", "%d/%m/%Y %H:%M +0100"])
def test_one_choice_of_a_doubtful_date_is_the_true_one(read, spelling):
    times = pd.date_range("2024-02-01", periods=5, freq="h", unit="ns")
    text = "t,a\n" + "".join(f"{time:{spelling}},1\n" for time in times)
    with pytest.raises(DataError, match="01 February 2024") as caught:
        tables.times(read(text), "t")
    found = [tables.times(read(text, **choice), "t").clock.tolist() for choice in caught.value.choices]
    assert times.asi8.tolist() in found and len(set(map(tuple, found))) == len(found)


@pytest.mark.parametrize(
    ("freq", "spelling"),
    [
        ("D", "%y%m%d"),
        ("MS", "%Y%m"),
        ("h", "%y%m%d%H"),
        ("MS", "%Y-%m"),
        ("MS", "%b %Y"),
        ("D", "%a, %d %B %Y"),
    ],
)
def test_dates_with_few_parts(freq, spelling):
    times = pd.date_range("2024-03-01", periods=70, freq=freq, unit="ns")
    found = tables.times(tables.read_table(pd.DataFrame({"t": times.strftime(spelling)})), "t")
    assert np.array_equal(found.clock, times.asi8)


@pytest.mark.parametrize("per_second", [1.0, 1, 10**3, 10**6, 10**9])
def test_unix_times_in_any_unit(per_second):
    table = tables.read_table(pd.DataFrame({"t": HOURS.as_unit("s").asi8 * per_second}))
    assert np.array_equal(tables.times(table, "t").clock, HOURS.asi8)


def test_one_impossible_date_does_not_make_the_others_numbers(read):
    with pytest.raises(DataError, match="line 4: '20240431' is not a date"):
        tables.times(read("t\n20240429\n20240430\n20240431\n"), "t")


@pytest.mark.parametrize(
    "columns",
    [
        {"Year": HOURS.year, "Month": HOURS.month_name(), "Day": HOURS.day, "Hour": HOURS.hour},
        {"YY": HOURS.year % 100, "MM": HOURS.month, "DD": HOURS.day, "hh": HOURS.hour, "mm": 0},
        {"YEAR": HOURS.year, "DOY": HOURS.day_of_year, "HR": HOURS.hour},
        {"dteday": HOURS.strftime("%Y-%m-%d"), "hr": HOURS.hour},
        {"Date": HOURS.strftime("%d/%m/%Y"), "Time": HOURS.strftime("%H.%M.%S")},
        {"Datum": HOURS.normalize(), "Uhrzeit": HOURS.time},
        {"date": (HOURS - pd.Timedelta("1h")).strftime("%Y%m%d"), "hour": (HOURS.hour - 1) % 24 + 1},
        {"Jahr": HOURS.year, "Monat": HOURS.month, "Tag": HOURS.day, "Stunde": HOURS.hour},
    ],
)
def test_a_time_over_several_columns(tmp_path, columns):
    frame = pd.DataFrame(columns).assign(rain=np.arange(30) % 7)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in (frame, tmp_path / "t.csv"):
        found = tables.row_times(tables.read_table(source))
        assert np.array_equal(found.times.clock, HOURS.asi8) and found.columns == list(columns)


def test_a_heart_rate_is_no_hour_and_stated_parts_go_by_their_order():
    days = pd.date_range("2024-03-01", periods=20, unit="ns")
    frame = pd.DataFrame({"date": days, "HR": 60, "c": days.day, "b": days.month, "a": days.year})
    assert tables.row_times(tables.read_table(frame)).columns == ["date"]
    assert np.array_equal(tables.row_times(tables.read_table(frame), ["a", "b", "c"]).times.clock, days.asi8)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["6", "6 5 4", "", "12 345"], [[6], [6, 5, 4], [], [12, 345]]),
        (["2e-3 .5", "1"], [[0.002, 0.5], [1]]),
        (["1,2,3", "4,5"], [[1, 2, 3], [4, 5]]),
        (["['07', 'a b']", "[]"], [["07", "a b"], []]),
        (["007", "12"], ["007", "12"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["1", "n/a", "2.5"], [1, None, 2.5]),
    ],
)
def test_a_column_has_one_type(read, cells, expected):
    table = read("key\tcells\n" + "".join(f"k\t{cell}\n" for cell in cells), header=True)
    assert tables.typed(table, "cells").to_pylist() == expected


FRAMES = {
    "columns": pd.DataFrame(
        {"t": HOURS, "zoned": HOURS.tz_localize("Asia/Tokyo"), "s": ["é", None] * 15, "a": 1.5, "i": 2}
    ),
    "levels": pd.DataFrame({"t": HOURS, "s": ["a", "b"] * 15, "v": 1.0}).set_index(["t", "s"]),
    "periods": pd.DataFrame({"a": 1.0}, pd.period_range("2020-01", periods=30, freq="M", name="t")),
    "business days": pd.DataFrame({"a": 1.0}, pd.bdate_range("2020-01-01", periods=30, name="t")),
    "series": pd.Series(1.0, HOURS.rename("t"), name="a"),
}


@pytest.mark.parametrize("form", ["fixed", "table"])
@pytest.mark.parametrize("name", FRAMES)
def test_hdf5_gives_what_pandas_reads(tmp_path, name, form):
    FRAMES[name].to_hdf(tmp_path / "t.h5", key="df", format=form)
    expected = pd.read_hdf(tmp_path / "t.h5")
    expected = expected.to_timestamp() if name == "periods" else expected
    expected = expected if name == "columns" else expected.reset_index()
    found = tables.read_table(tmp_path / "t.h5").columns
    assert found.to_pylist() == pa.Table.from_pandas(expected, preserve_index=False).to_pylist()


def test_hdf5_with_categories_and_blosc(tmp_path):
    frame = pd.DataFrame({"c": pd.Categorical(["b", "a"] * 500), "v": 1.0})
    frame.to_hdf(tmp_path / "t.h5", key="df", format="table", complib="blosc", complevel=5)
    assert tables.read_table(tmp_path / "t.h5").columns.to_pydict() == frame.to_dict("list")
    code = "import sys, unidata; sys.modules['hdf5plugin'] = None; unidata.TrafficDataset(sys.argv[1])"
    result = subprocess.run([sys.executable, "-c", code, tmp_path / "t.h5"], capture_output=True, text=True)
    assert "Install unidata's extra [hdf5plugin]" in result.stderr


def test_parquet_with_rarer_types_and_partitions(tmp_path):
    columns = {
        "name": pa.array(["a", "b"], pa.string_view()),
        "price": pa.array([decimal.Decimal("1.25")] * 2),
        "month": pa.array(pd.period_range("2020-01", periods=2, freq="M")),
    }
    for folder in ("shop=7/town=Le%20Havre", "shop=12/town=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / folder).mkdir(parents=True)
        pyarrow.parquet.write_table(pa.table(columns), tmp_path / folder / "part-0.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    row = {"name": "b", "price": 1.25, "month": datetime.datetime(2020, 2, 1)}
    found = tables.read_table(tmp_path).columns.to_pylist()
    assert found[1::2] == [row | {"shop": 12, "town": None}, row | {"shop": 7, "town": "Le Havre"}]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(DataError, match="Delta table"):
        tables.read_table(tmp_path)


def test_a_workbook_asks_for_its_sheet_and_names_its_lines(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for row in (["Title"], [], ["id", "a"], ["007", 1], [8, "x"]):
        (book["2024"] if "2024" in book else book.create_sheet("2024")).append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(DataError, match="key=") as caught:
        tables.read_table(tmp_path / "t.xlsx")
    table = tables.read_table(tmp_path / "t.xlsx", TableOptions(**caught.value.choices[1]))
    assert table.values("id") == ["007", "8"] and table.where(1).endswith("line 5")


def test_json_lines_keep_the_local_clock(tmp_path):
    (tmp_path / "t.jsonl").write_text(
        '{"t": "2024-03-13T02:00:00+02:00"}\n{"t": "2024-03-13T03:00:00+02:00"}\n'
    )
    found = tables.times(tables.read_table(tmp_path / "t.jsonl"), "t")
    assert np.array_equal(found.instants, HOURS.asi8[:2]) and np.array_equal(found.clock, HOURS.asi8[2:4])


def test_a_pickle_with_windows_line_ends(tmp_path):
    content = pickle.dumps([["a"], np.array([1.5, 2.5])], 0)
    (tmp_path / "t.pkl").write_bytes(content.replace(b"\n", b"\r\n"))
    assert pickles.read_pickle(tmp_path / "t.pkl")[1].tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,b\né,1\n".encode("cp1252"), "not UTF-8 text.*encoding='cp1252'"),
        ("t.csv", "a,b\nx,1\n".encode("utf-16-le"), "not UTF-8 text"),
        ("t.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 9999, mtime=0)[:-9], "cannot be decompressed"),
        ("t.tar.gz", b"?", "is an archive"),
        ("train-images-idx3-ubyte", b"?", "is an idx array"),
        ("t.xlsx", b"?", "cannot be read as a workbook"),
        ("t.json", b"[1, 2]", "one object on each line"),
    ],
)
def test_a_file_is_named_for_what_it_is(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        tables.read_table(tmp_path / name)


@pytest.mark.parametrize("options", [{"header": "no"}, {"decimal": ";"}, {"encoding": "x"}, {"separator": 1}])
def test_an_option_of_the_wrong_type(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=.* is not valid"):
        TableOptions(**options).checked()


def test_an_option_that_does_not_apply_is_no_fault_of_the_data():
    with pytest.raises(ValueError, match="separator=';' does not apply") as caught:
        tables.read_table(pd.DataFrame({"a": [1]}), TableOptions(separator=";"))
    assert not isinstance(caught.value, DataError)


def test_the_record_of_several_parts_stays_short():
    parts = [Inferences({"separator": ",;"[number % 2], "header": True}) for number in range(100)]
    for number, part in enumerate(parts):
        part.leave_out("notes", [f"{number}" + "x" * 9999])
    found = Inferences.merged(parts).to_json()
    assert found["inferred"] == {"separator": ", + ;", "header": True}
    assert found["left out"]["notes"]["count"] == 100 and len(str(found)) < 1500


def test_arrays_keep_their_mask_and_frames_become_numbers():
    frame = pd.DataFrame({"age": [31, 45], "smokes": [True, False]})
    x, y = ArrayDataset(frame, np.ma.masked_equal([5, -1], -1)).get_batch()
    assert x.dtype == np.int64 and x.tolist() == [[31, 1], [45, 0]] and y[0] == 5 and np.isnan(y[1])


def test_day_numbers_of_a_spreadsheet(read):
    table = read("Date,a\n45364,1\n45364.0416666667,2\n")
    assert np.array_equal(tables.times(table, "Date").clock, HOURS.asi8[:2])


def test_json_lines_as_python_writes_them(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": NaN, "b": "say \\"NaN\\""}\n{"a": 1.5}\n')
    assert tables.read_table(tmp_path / "t.jsonl").columns.to_pydict() == {
        "a": [None, 1.5],
        "b": ['say "NaN"', None],
    }


def test_a_line_of_units_and_a_semicolon_at_each_end(read):
    assert read("#YY  WSPD\n#yr  m/s\n2024  1.5\n2025  2.5\n").values("WSPD") == ["1.5", "2.5"]
    table = read("33,Jogging,0.50;\n33,Jogging,0.75;\n")
    with pytest.raises(DataError, match=r"'0\.50;' in the column '2' is not a number"):
        tables.typed(table, "2")


@pytest.mark.parametrize("spelling", ["%d %m %Y %H:%M", "%m %d %Y %H:%M", "%d_%m_%Y %H:%M"])
def test_figures_with_any_separator_have_one_order(read, spelling):
    hours = pd.date_range("2018-01-01", periods=2000, freq="h", unit="ns")
    table = read("time,a\n" + "".join(f"{hour:{spelling}},1.5\n" for hour in hours))
    assert np.array_equal(tables.times(table, "time").instants, hours.asi8)


@pytest.mark.parametrize("spelling", ["%H:%M %d/%m/%Y", "%a %d/%m/%Y", "%Y/%d/%m %I:%M %p"])
def test_figures_in_a_rare_order_are_never_read_cell_by_cell(read, spelling):
    days = pd.date_range("2018-01-01", periods=60, unit="ns")
    text = "time,a\n" + "".join(f"{day:{spelling}},1.5\n" for day in days)
    with pytest.raises(DataError, match="time_format="):
        tables.times(read(text), "time")
    assert np.array_equal(tables.times(read(text, time_format=spelling), "time").instants, days.asi8)


@pytest.mark.parametrize("options", [{}, {"header": True}])
@pytest.mark.parametrize("top", ["# a,b\n", "Source: a service\n\n# a,  b\n\n"])
def test_a_header_behind_a_comment_mark(read, top, options):
    assert read(top + "1,2\n3,4\n", **options).columns.to_pydict() == {"a": ["1", "3"], "b": ["2", "4"]}


def test_midnight_that_closes_its_day(read):
    true = pd.date_range("2018-01-13 06:00", periods=12, freq="6h", unit="ns")
    written = "".join(f"{time - pd.Timedelta('1min'):%d/%m/%Y} {time:%H:%M},1.5\n" for time in true)
    assert np.array_equal(tables.times(read("time,a\n" + written), "time").instants, true.asi8)
    for others in (true[::-1], (true[:4] - pd.Timedelta("6h")).append([true[:4] - pd.Timedelta("6h")] * 2)):
        written = "".join(f"{time:%d/%m/%Y %H:%M},1.5\n" for time in others)
        assert np.array_equal(tables.times(read("time,a\n" + written), "time").instants, others.asi8)


@pytest.mark.parametrize("title", ['Tom "Jerry" x', 'A "Why"; and How', 'ends in "', "C:\\books\\"])
@pytest.mark.parametrize("quotes", [{}, {"doublequote": False, "escapechar": "\\"}])
def test_quotes_in_a_cell_are_doubled_or_escaped(tmp_path, title, quotes):
    titles = ["plain", title, 'and "more" here', "last"]
    pd.DataFrame({"title": titles, "year": range(4)}).to_csv(
        tmp_path / "a.csv", sep=";", index=False, quoting=1, **quotes
    )
    assert tables.read_table(tmp_path / "a.csv").values("title") == titles


@pytest.mark.parametrize(
    ("tickers", "names"),
    [(["A"], ["Close", "Open"]), (["A", "B"], ["Close A", "Close B", "Open A", "Open B"])],
)
def test_levels_of_columns_as_pandas_writes_them(read, tickers, names):
    columns = pd.MultiIndex.from_product([["Close", "Open"], tickers], names=["Price", "Ticker"])
    frame = pd.DataFrame(1.5, pd.date_range("2024-01-01", periods=3, name="Date"), columns)
    table = read(frame.to_csv())
    assert table.names == ["Date", *names] and len(table) == 3


def test_units_below_the_header_are_no_readings(read):
    table = read("time,wind,heat\nTS,m/s,C\n,Avg,Avg\n2024-01-01,1.5,3\n2024-01-02,2.5,4\n")
    assert table.values("wind") == ["1.5", "2.5"]
    assert len(read("time,wind\n2024-01-01,error\n2024-01-02,2.5\n")) == 2
    assert len(read("count,wind\nerror,error\n1,2.5\n2,3.5\n", header=True)) == 3


def test_doubled_separators_make_no_empty_columns(read):
    table = read("1\t\t5\t\t0.2\n1\t\t7\t\t-9.3\n")
    assert table.columns.to_pydict() == {"0": ["1", "1"], "1": ["5", "7"], "2": ["0.2", "-9.3"]}


def test_a_lone_point_is_a_missing_number(read):
    values = tables.numbers(read("DATE,DGS10\n2024-01-01,.\n2024-01-02,3.95\n2024-01-03,3.91\n"), "DGS10")
    assert np.array_equal(values, [np.nan, 3.95, 3.91], equal_nan=True)


@pytest.mark.parametrize("later", ["plain", 'Blue Monday 12"', '"Heroes" again'])
def test_a_stray_quote_never_swallows_rows(read, later):
    titles = ["a", '"Unclosed', "b", later, "c"]
    lines = ["user\ttitle\tplays", *(f"u{number}\t{title}\t1" for number, title in enumerate(titles))]
    assert read("\n".join(lines)).values("title") == titles
    with pytest.raises(DataError, match="line 3"):
        read("\n".join(lines).replace("\t", ","))


def test_another_fault_does_not_turn_sound_quotes_into_text(read):
    with pytest.raises(DataError, match="line"):
        read('"name"\t"two\twords"\n"a"\t1\t2\n"b"\t"3\t4"\n"c"\t"5\t6"\n')


def test_text_among_the_numbers_of_a_frame_is_read_as_in_a_file():
    table = tables.read_table(pd.DataFrame({"code": [85123, "85123A", None], "flow": [1.5, "***", 2]}))
    assert table.values("code") == ["85123", "85123A", None]
    assert np.array_equal(tables.numbers(table, "flow"), [1.5, np.nan, 2], equal_nan=True)


def test_the_null_of_a_database_dump_is_no_value(read):
    assert np.isnan(tables.numbers(read("user,age\nu1,30\nu2,\\N\n"), "age")).tolist() == [False, True]


def test_a_column_of_short_years_stays_in_one_century(tmp_path):
    (tmp_path / "t.csv").write_text(
        "year,month,day,flow\n" + "".join(f"{year},1,1,2.5\n" for year in range(66, 72))
    )
    years = TrafficDataset(tmp_path / "t.csv", 1, 1).timestamps.astype("M8[Y]").astype(str)
    assert years.tolist() == [str(year) for year in range(1966, 1972)]


def test_quoted_lists_between_commas_do_not_decide_the_decimal_mark(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('length,tags\n9000.0,"20,43"\n917.0,7\n')
    assert tables.numbers(tables.read_table(path), "length").tolist() == [9000, 917]

    path.write_text("length;tags\n90.5;20,43\n917;7,12\n")
    with pytest.raises(DataError, match="other cells suggest ','") as error:
        tables.numbers(tables.read_table(path), "length", ", or make it text")
    assert error.value.choices == [{"decimal": "."}]


def test_a_row_of_units_is_left_out_beside_a_column_of_text(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "Year,Month,Extent,Source\nYYYY,MM,sq km,Where from\n1978,10,10.2,radar\n1978,11,10.4,ship\n"
    )
    assert tables.numbers(tables.read_table(path), "Extent").tolist() == [10.2, 10.4]


def test_an_expected_heading_shows_that_spaces_part_the_cells(tmp_path):
    path = tmp_path / "t.txt"
    path.write_text("user tags is_trade kind\n7 1;2;3 0 a\n8 4;5;6 1 b\n")
    table = tables.read_table(path, hints=tables.Hints(["is_trade"]))
    assert table.values("tags") == ["1;2;3", "4;5;6"]


def test_spaces_part_the_cells_beside_a_file_s_name(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a/1.png  0.0  mono\na/2.png  1.0  poly\n")
    assert tables.read_table(path).values("2") == ["mono", "poly"]
