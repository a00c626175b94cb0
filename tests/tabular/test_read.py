import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smoothbench.tabular import table
from smoothbench.tabular.read import read_columns, read_xy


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
        ("x,y\n1,2,5\n", "line 2: 3 cells"),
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
    data = read_columns(path, "x", "y", decimal=",", date_format="%d/%m/%Y")
    assert (data.x[0], data.y[0]) == (np.datetime64("2024-02-01"), 1234)
    data = read_columns(path, "x", "y", decimal=".", date_format="%m/%d/%Y")
    assert (data.x[0], data.y[0]) == (np.datetime64("2024-01-02"), 1.234)


def test_size_limit(save, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 5)
    with pytest.raises(ValueError, match="over the limit"):
        read_xy(save("x,y\n1,2\n"), "x", "y")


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
