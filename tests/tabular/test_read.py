import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smoothbench.tabular import source, table
from smoothbench.tabular.read import read_columns, read_xy
from smoothbench.tabular.table import Choices

FILES = Path(__file__).parent / "files"
X = np.arange(1, 13)
Y = [10.01, 10.47, 10.91, 11.01, 10.86, 10.63, 10.27, 9.74, 9.17, 8.9, 8.98, 9.3]
QUARTERS = np.datetime64("2020-01") + 3 * (X - 1)


def read(path, x="x", y="y", **choices):
    return read_columns(path, x, [y], choices=Choices(**choices))


@pytest.fixture
def save(tmp_path):
    def save(text):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


def dated(cells):
    return "x,y\n" + "".join(f'"{cell}",1\n' for cell in cells)


@pytest.mark.parametrize(
    ("name", "options", "x", "left_out"),
    [
        ("comment_mid.csv", {}, X, [6]),
        ("cp1252_header.csv", {"y": "température"}, X, []),
        ("euro.csv", {}, X, []),
        ("footer.csv", {}, X, [15]),
        ("hash_nospace.csv", {}, X, []),
        ("header_nl_first.csv", {}, X, []),
        ("noheader.csv", {"x": "1", "y": "2"}, X, []),
        ("ns.csv", {}, np.datetime64("2024-01-01", "ns") + X, []),
        ("percent.csv", {}, X, []),
        ("quarters.csv", {}, QUARTERS, []),
        ("r_table_na.tsv", {"row_names": True}, 10 * X, []),
        ("savetxt.txt", {}, X, []),
        ("space.dat", {}, X, []),
        ("timeofday.csv", {}, np.datetime64("1900-01-01T00:30") + 60 * X, []),
        ("units.csv", {}, X, [2]),
        ("utf16.txt", {}, X, []),
        ("yearquarter.csv", {"date_format": "%Y%q"}, QUARTERS, []),
        ("yearweek.csv", {"date_format": "%Y%V"}, np.datetime64("2023-11-13") + 7 * X, []),
        ("yyyymmdd_float.csv", {}, np.datetime64("2024-01-25") + X, []),
    ],
)
def test_files_as_people_save_them(name, options, x, left_out):
    data = read(FILES / name, **options)
    np.testing.assert_array_equal(data.x, x)
    assert (data.numbers[0].tolist(), data.left_out) == (Y, left_out)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("r_table_na.tsv", "--row-names"),
        ("yearquarter.csv", "--date-format %Y%q or --date-format %Y%m"),
        ("yearweek.csv", "--date-format %Y%V or --date-format number"),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(name, option):
    with pytest.raises(ValueError, match=f"line 2.*{option}"):
        read(FILES / name)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,1234.5\n2,-0.25\n",
        "x\ty\r\n1\t1234.5\r\n2\t-0.25",
        "x;y\r1;1234.5\r2;-.25\r",
        "\ufeffY , X\n1.2345e3, 1\n\n  \n\N{MINUS SIGN}0.25, 2\n,\n",
        'Plot of y, against x\n\nsep=,\n"x","y",\n"1","1,234.5",\n"2","-0.25",\n',
        "x;y\n1;1.234,5\n2;-0,25\n",
        "x;y\n1;1\N{NO-BREAK SPACE}234,5\n2;-0,25\n",
        "# x,y\n1,1234.5\n2,-0.25\n",
        'x,y,note\n1,1234.5,"two\nlines"\n1.5,n/a\n,7,\n2,-0.25,Z\xfcrich\n'.encode("latin-1"),
        "x,y,sex\n1,1234.5,Total\n2,-0.25,Total\n",
        "x,y\n1,1234.5\n2,\N{MINUS SIGN}0.25\n",
        "x,y\n1,1234.5\n2,-0.25\n".encode("utf-32"),
        "\ufeffx,y\r\n1,1234.5\r\n2,-0.25".encode("utf-16-be"),
        "x,y,é\n1,1234.5,".encode() + b"\xfc\n2,\xe2\x88\x920.25\n",
        "x;y\n1;1\N{NO-BREAK SPACE}234,5 €\n2;-0,25 €\n".encode("cp1252"),
        'x,y\n1,"$1,234.50"\n2,-$0.25\n',
        gzip.compress(b"x,y\n1,1234.5\n2,-0.25\n"),
        "Plot of y against x\n#  x   y\n  1\t1234.5 \n# a restart at noon\n  2   -0.25\n",
        '"x" "y"\n"7" 1 1234.5\n"4" 2 -0.25\n',
        "# columns: id, x, y\nx,y\n1,1234.5\n# one, two, three, four, five, six\n2,-0.25\n",
        "id,x,y\n#1,1,1234.5\n# the second day\n#2,2,-0.25\nTotal,,1234.25\n",
        "x,y\n1,1234.5\nx,y\n#1.5,7\n2,-0.25\nTotal,1234.25\nSource: ONS, 2024\n",
        "x,y\n1,1234.5,\n2,-0.25,\n3,#DIV/0!,\n",
        "x,y,id\n1,1234.5,a\0\0\n2,-0.25,b\n",
    ],
)
def test_spellings_of_one_table_agree(save, text):
    x, y = read_xy(save(text), "x", "y")
    assert (x.tolist(), y.tolist()) == ([1, 2], [1234.5, -0.25])


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/2024 0:00"),
        ("1/31/24 12:00 AM", "2/1/24 12:00 AM"),
        ("31.01.2024", "1.2.2024"),
        ("2024/01/31", "2024/02/01"),
        ("31 JAN 2024", "February 1, 2024"),
        ("31-Jan-24", "01-Feb-24"),
        ("20240131", "20240201"),
        ("202401310000", "202402010000"),
        ("2024-01-31T01:00+01:00", "2024-01-31T19:00:00-05:00"),
        ("Wednesday, January 31st, 2024", "Thu, 01 Feb 2024 00:00:00"),
        ("20240131.0", "20240201.0"),
        ("2024-01-31 00:00:00 UTC", "2024-02-01 00:00:00 UTC"),
    ],
)
def test_spellings_of_dates_agree(save, cells):
    x, _ = read_xy(save(dated(cells)), "x", "y")
    np.testing.assert_array_equal(x, np.array(["2024-01-31", "2024-02-01"], "datetime64[D]"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("title\ntime,y\n1,2\n", "no column 'x'.*line 2 has 'time', 'y'"),
        ("x,y,y\n1,2,3\n", "2 columns named 'y'"),
        ("x,y\n1,\n2,NA\n", "'y' has no values"),
        ("x,y\n1,2\n\n2,about 3\n", "line 4, column 'y': 'about 3'"),
        ("x,y\n1,2\n2,inf\n", "line 3.*'inf'"),
        ("x,y\n1,2\n2,1e999\n", "line 3.*too large"),
        ("x,y\n1,2,5\n", "line 2: its cells do not match the header's 2"),
        ('x,y,z\n1,2,"a\n2,3,b\n3,4,"c\n4,5,d\n', "line 2: check its quotes"),
        ('x,y,z\n1,2,"a\nb"\n2,?,c\n', "line 4, column 'y'"),
        ("x y z\n1 2 3\n2 4\n", "line 3.*write NA"),
        ("x y\n2024-01-01 10:00 3\n2024-01-02 11:00 4\n", "line 2.*holds a space"),
        ("x,y\n1,2\n2;3\n", "line 3"),
        (dated(["Jan-20", "Feb-20", "Mar-20"]), "line 2.*'%b-%y' or '%b-%d'"),
        ("x,y\n1,2\n2,3\nday three,4\n", "line 4.*'day three'"),
        ("x,y\nbefore dosing,4\n1,2\n2,3\n", "line 2.*'before dosing'"),
        ('"x","y"\n"2024-01-01",10,01\n"2024-01-02",10,47\n', "line 2.*put quotes"),
        (dated(["2024-01-31", "2024", "2024-02-02"]), "line 3"),
        ("x,y\n1,10%\n2,0.1\n", "line 3.*lacks the others' %"),
        ("x,y\n1,2\0\x005\n", "not plain text"),
        (gzip.compress(b"x,y\n1,2\n")[:-4], "cut short"),
        (b"PK\3\4 and no more", "damaged"),
        (dated(["2024-01-31", "today", "2024-02-02"]), "line 3.*'today'"),
        (dated(["20240130", "20240131", "20240201", "20241302", "20240203"]), "line 5"),
        (dated(["240130", "240131", "240201"]), "%y%m%d"),
        (dated(["2023364", "2023365", "2024001"]), "%Y%j"),
        (dated(["2023.3", "2023.4", "2024.1"]), "%Y.%q"),
        (dated(["23:00", "23:30", "00:00"]), "line 4.*next day"),
        ('x,y,z\n1,2,"open\n2,3,b\n', "line 2: check its quotes"),
        ("z,x,y\na,1,2\nb,2,3\nTotal,3,5\n", "line 4: remove this 'Total'"),
        ('x,y\n1,"1,234"\n', "line 2.*--decimal"),
        ("x;y\n1;987\n2;1.234\n", "line 3.*--decimal"),
        ("x;y\n1;1,5\n2;2.5\n", "line 3"),
        (dated(["01/01/2024", "01/02/2024"]), "line 3.*2024-02-01 or 2024-01-02"),
        (dated(["31/01/2024", "01/31/2024"]), "line 3"),
        (dated(["2024-01-31", "2024-02-30"]), "line 3"),
        (dated(["12/31/68", "12/31/69"]), "century"),
        (dated(["2024-01-31 10:00Z", "2024-01-31 11:00"]), "time zone"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(save, text, message):
    with pytest.raises(ValueError, match=message):
        read_xy(save(text), "x", "y")


def test_options_settle_what_is_ambiguous(save):
    path = save("x;y\n01/02/2024;1.234\n")
    data = read(path, decimal=",", date_format="%d/%m/%Y")
    assert (data.x[0], data.numbers[0][0]) == (np.datetime64("2024-02-01"), 1234)
    data = read(path, decimal=".", date_format="%m/%d/%Y")
    assert (data.x[0], data.numbers[0][0]) == (np.datetime64("2024-01-02"), 1.234)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("module", "limit"), [(source, "MAX_BYTES"), (table, "MAX_POINTS")])
def test_size_limits(save, monkeypatch, module, limit, pack):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(ValueError, match="over the limit"):
        read_xy(save(pack(b"x,y\n" + b"1,2\n" * 101)), "x", "y")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31/01/1600", "1/2/2024"], ["1600-01-31", "2024-02-01"]),
        (["2020-W53", "2021W01"], ["2020-12-28", "2021-01-04"]),
        (["2023Q4", "Q1 2024"], ["2023-10-01", "2024-01-01"]),
        (["2023.09", "2023.1", "2023.11"], ["2023-09-01", "2023-10-01", "2023-11-01"]),
        (["202001", "202101", "202201"], ["2020-01-01", "2021-01-01", "2022-01-01"]),
    ],
)
def test_a_period_stands_for_its_first_day(save, cells, expected):
    np.testing.assert_array_equal(read(save(dated(cells))).x, np.array(expected, "M8[D]"))


@pytest.mark.parametrize(
    "numbers",
    [
        [2020.25, 2020.5, 2020.75, 2021.0],
        [2000.1, 2000.2, 2000.3, 2000.4],
        [1990.2, 1991.4, 1992.1, 1993.3],
        [1990.25, 1990.33, 1991.27, 1991.41],
        [100101, 100102, 100103, 100107],
        [199950, 200000, 200050, 200100],
        [1700000000000000001, 1700000000000000011],
    ],
)
def test_numbers_that_resemble_dates_stay_numbers(save, numbers):
    assert read(save(dated(numbers))).x.tolist() == numbers


def test_logical_values_are_ones_and_zeros(save):
    assert read_xy(save("x,y\n1,TRUE\n2,NA\n3,FALSE\n"), "x", "y")[1].tolist() == [1, 0]


def test_columns_by_number(save):
    data = read(save("Title\ntime;level\ns;m\n5;0,5\n1;2\n"), "1", "2")
    assert (data.names, data.x.tolist(), data.left_out) == (["time", "level"], [5, 1], [1, 3])
    assert read(save("5,7\n1,2\n3,4\n"), "1", "2").x.tolist() == [5, 1, 3]
    assert read(save("0,1\n5,7\n"), "0", "1").x.tolist() == [5]
    path = save("1,2\n3,4\n")
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(path, "1", "2")
    assert read(path, "1", "2", header=False).x.tolist() == [1, 3]
    assert read(path, "1", "2", header=True).x.tolist() == [3]


def test_the_sheet_with_the_columns_is_read(tmp_path):
    path, days = tmp_path / "book.xlsx", pd.date_range("2024-01-02", periods=12)
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["this book"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"x": days, "y": Y, "z": 1}).to_excel(book, sheet_name="A", startrow=2)
        pd.DataFrame({"x": X, "z": 1.234}).to_excel(book, sheet_name="B")
    data = read(path)
    assert (list(data.x), data.numbers[0].tolist()) == (list(days), Y)
    with pytest.raises(ValueError, match="one of 'A', 'B' with --sheet"):
        read(path, y="z")
    assert read(path, y="z", sheet="b").numbers[0][0] == 1.234


@settings(max_examples=60)
@given(
    notes=st.lists(st.text('a#,;"\n\té'), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_text_in_other_cells_is_kept(tmp_path_factory, notes, separator, ending):
    rows = [[note, str(i), "5"] for i, note in enumerate(notes)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([["note", "x", "y"], rows[0], [], *rows[1:]])
    path = tmp_path_factory.mktemp("notes") / "data.csv"
    path.write_bytes(text.getvalue().encode())
    data = read(path)
    assert data.x.tolist() == list(range(len(notes)))
    assert pd.concat(data.table.chunks()).loc[data.rows, 0].tolist() == notes


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=5),
    separator=st.sampled_from(";\t|"),
    mark=st.sampled_from(".,"),
)
def test_any_float_is_read_exactly(tmp_path_factory, values, separator, mark):
    values = [0.5, *values]
    path = tmp_path_factory.mktemp("floats") / "data.csv"
    rows = [f"1{separator}{value!r}".replace(".", mark) for value in values]
    path.write_text("\n".join([f"x{separator}y", *rows]))
    assert read_xy(path, "x", "y")[1].tolist() == values


@pytest.mark.parametrize("cells", [("12.2023", "01.2024"), ("2023.12", "2024.01")])
def test_months_with_a_dot_are_not_decimals(save, cells):
    x, _ = read_xy(save(dated(cells)), "x", "y")
    np.testing.assert_array_equal(x, np.array(["2023-12", "2024-01"], "datetime64[M]"))


def test_a_decimal_comma_in_one_column_settles_the_others(save):
    _, y = read_xy(save("x\ty\n0,1\t987\n0,2\t1.004\n"), "x", "y")
    assert y.tolist() == [987, 1004]
