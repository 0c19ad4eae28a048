"""The formats other than delimited text, and writing."""

import gzip
import re
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from steelyard import read_table
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.files import TableWriter, check_table_output, open_table

FRAME = pl.DataFrame(
    {
        "text": ["=1+1", "<r>a</r>", 'it\'s "a", b\\', "two\nlines", None],
        "zip": ["01067", "80331", "00001", "12345", "54321"],
        "count": [1, None, -3, 4, 10**14],
        "size": [0.1234567890123, 1e-12, None, 2.5, 1e20],
        "seen": [datetime(2024, 1, day, 3, 4, 5) for day in range(1, 6)],
        "label": ["no", "yes", "no", "no", "yes"],
    }
)
SUFFIXES = ["csv", "tsv", "csv.gz", "parquet", "arrow", "xlsx", "jsonl", "arff", "CSV"]


def write(table, path, added=None):
    with TableWriter(path, table.plan) as writer:
        writer.keep(table.cells, added)


@pytest.fixture
def parquet(tmp_path):
    FRAME.write_parquet(tmp_path / "in.parquet")
    return tmp_path / "in.parquet"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_comes_back_from_batches(parquet, tmp_path, suffix):
    table, path = open_table(parquet, "label"), tmp_path / f"out.{suffix}"
    with TableWriter(path, table.plan) as writer:
        for cells in table.plan.cells(2):
            writer.keep(cells)
        writer.add(table.frame)
    assert_frame_equal(read_table(path), pl.concat([FRAME, FRAME]), check_exact=True)
    assert sorted(tmp_path.iterdir()) == [parquet, path]


def test_text_stays_text_in_a_workbook(parquet, tmp_path):
    write(open_table(parquet), tmp_path / "out.xlsx", added=pl.DataFrame({"=A1": ["{=A1}"] * 5}))
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert not re.search("<f[ >]", sheet)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unusual_types_are_written(tmp_path, suffix):
    values = [timedelta(1), Decimal("1.50"), b"\xff", [1, 2], {"a": 1}, date(1800, 1, 1), True]
    frame = pl.DataFrame({f"c{n}": [value, None] for n, value in enumerate(values)})
    frame = frame.with_columns(level=pl.lit(" a").cast(pl.Categorical))
    frame.write_parquet(tmp_path / "in.parquet")
    write(open_table(tmp_path / "in.parquet"), tmp_path / f"out.{suffix}")
    written = read_table(tmp_path / f"out.{suffix}")
    assert (written.shape, written["level"].to_list()) == (frame.shape, ["a", "a"])
    if suffix == "parquet":
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), frame)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("text", "new", "encoding"),
    [
        ("x,y\n1.50, a\n2e0,b \n", "1.5,a\n2.0,b\n", "utf-8"),
        ('"x";"y"\r\n1.234,50;"é"\r\n?;"b"\r\n', '1234,5;"é"\r\n?;"b"\r\n', "utf-8-sig"),
        ("x\ty\n12.5%\tTRUE\n1%\tFALSE\n", "12.5%\tTRUE\n1.0%\tFALSE\n", "utf-16"),
        ('$1.50, "a, b"\n$2, c\n', '$1.5, "a, b"\n$2.0, c\n', "utf-8"),
        ("x  y\n31.01.2024  a\n1.02.2024  b\n", "31.01.2024  a\n01.02.2024  b\n", "utf-8"),
        ("x|y|\n007|a|\n008|b|\n", "007|a|\n008|b|\n", "utf-8"),
    ],
)
def test_kept_rows_are_as_typed_and_new_ones_look_alike(save, tmp_path, text, new, encoding):
    table = open_table(save(text, encoding=encoding))
    with TableWriter(tmp_path / "out.csv", table.plan) as writer:
        writer.keep(table.cells)
        writer.add(table.frame)
    assert (tmp_path / "out.csv").read_bytes() == (text + new).encode(encoding)


@pytest.mark.parametrize(
    ("name", "separator", "output", "written"),
    [("a.csv", ";", "b.tsv", "\t"), ("a.tsv", "\t", "b.csv", ","), ("a.txt", "\t", "b.csv", "\t")],
)
def test_the_extension_picks_the_separator(save, tmp_path, name, separator, output, written):
    write(open_table(save(f"x{separator}y\n1{separator}a\n", name)), tmp_path / output)
    assert (tmp_path / output).read_text() == f"x{written}y\n1{written}a\n"


def test_added_columns_take_free_names_and_the_decimal_mark(save, tmp_path):
    table = open_table(save("p;y\n1,5;a\n"))
    write(table, tmp_path / "out.csv.gz", added=pl.DataFrame({"p": [0.25]}))
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"p;y;p_2\n1,5;a;0,25\n"


@pytest.mark.parametrize("name", ["out", "out.xls", "out.parquet.gz"])
def test_an_extension_that_picks_no_format(name):
    with pytest.raises(InputError, match="picks no format"):
        check_table_output(name)


def test_a_cell_too_long_for_a_sheet_is_not_cut(save, tmp_path):
    with pytest.raises(InputError, match="32,767 characters"):
        write(open_table(save(f"x,y\n{'a' * 40_000},1\n")), tmp_path / "out.xlsx")


def test_a_folder_of_parquet_files(tmp_path):
    FRAME.write_parquet(tmp_path / "parts", partition_by="label")
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert_frame_equal(read_table(tmp_path / "parts").sort("seen"), FRAME)


def test_parquet_keeps_its_types_but_not_its_padding(tmp_path):
    frame = pl.DataFrame({" a ": ["12 ", "?"], "b": pl.Series([1, 2], dtype=pl.Int8)})
    frame.write_parquet(tmp_path / "misnamed.csv")
    read = read_table(tmp_path / "misnamed.csv")
    assert (read["a"].to_list(), read["b"].dtype) == (["12", "?"], pl.Int8)


def test_json_as_programs_write_it(save):
    text = '{"x": NaN, "t": "NaN here"}\r\n\n{"x": 1.5, "late": "2024-01-31"}\n{"x": "2"}'
    expected = [(None, "NaN here", None), (1.5, None, date(2024, 1, 31)), (2.0, None, None)]
    assert read_table(save(text, encoding="utf-8-sig")).rows() == expected
    assert read_table(save('[{"x": 1},\n {"x": 2}]')).rows() == [(1,), (2,)]


def test_arff(save):
    text = (
        "% notes\n@RELATION r\n@attribute 'a b' numeric\n@attribute code {1,2}\n"
        "@attribute y{no,'y, es'}\n@data\n% more\n?, 2, 'y, es'\n{0 1.5}\n3\t1\tno\n"
    )
    frame = read_table(save(text))
    assert frame.columns == ["a b", "code", "y"]
    assert frame.rows() == [(None, "2", "y, es"), (1.5, "1", "no"), (3.0, "1", "no")]


def test_an_arff_target_is_nominal(save, tmp_path):
    write(open_table(save("x,y\n1,0\n2,1\n"), "y"), tmp_path / "out.arff")
    assert "@attribute x numeric\n@attribute y {0,1}\n" in (tmp_path / "out.arff").read_text()


def test_the_sheet_is_chosen_or_asked_for(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        book.add_worksheet("Notes").write("A1", "Read me")
        book.add_worksheet("Empty")
        FRAME.write_excel(book, "Old", position="C3")
        FRAME.rename({"label": "outcome"}).write_excel(book, "New")
    with pytest.raises(InputError, match=r"'Old' and 'New'.*--sheet"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'Old'"):
        read_table(path, sheet="Olds")
    with pytest.raises(InputError, match="no rows"):
        read_table(path, sheet="Empty")
    with pytest.warns(SteelyardWarning, match="'New'"):
        assert read_table(path, "outcome").columns[-1] == "outcome"
    assert_frame_equal(read_table(path, sheet="old"), FRAME)


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime])
def test_a_year_that_a_sheet_lacks_is_written_as_text(tmp_path, dtype):
    days = pl.Series([19_000, 3_000_000]).cast(pl.Date).cast(dtype)
    pl.DataFrame({"day": days, "n": [1, 2]}).write_parquet(tmp_path / "in.parquet")
    write(open_table(tmp_path / "in.parquet"), tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx", text="day")["day"][1].startswith("+10183-09-21")
