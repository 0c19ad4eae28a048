"""A file as people save it reads like a clean one."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import warnings
import zipfile

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from steelyard import read_table
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.files import TableWriter, open_or_plan, open_table

pytestmark = pytest.mark.usefixtures("route")

CLEAN = pl.DataFrame(
    {
        "city": ["Zürich", "Köln", "Nîmes"] * 8,
        "age": range(20, 68, 2),
        "amount": [n + 0.25 for n in range(24)],
        "label": ["no", "no", "no", "yes"] * 6,
    }
)
TEXT = CLEAN.write_csv()
HEADER, *LINES = TEXT.splitlines(keepends=True)
BODY = "".join(LINES)

FORMS = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "doubled cr": TEXT.replace("\n", "\r\r\n"),
    "mixed line ends": TEXT.replace("yes\n", "yes\r").replace("no\n", "no\r\n"),
    "no last line end": TEXT.strip(),
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "comma and space": TEXT.replace(",", ", "),
    "padded": TEXT.replace(",", "  ,  ").replace("\n", " \n"),
    "runs of spaces": TEXT.replace(",", "   ").replace("\n", "\n "),
    "spaces and a tab": TEXT.replace(",", "   ").replace("   no", "\tno").replace("   y", "\ty"),
    "runs of tabs": TEXT.replace(",", "\t").replace("ln\t", "ln\t\t"),
    "all quoted": CLEAN.write_csv(quote_style="always"),
    "quoted after a space": CLEAN.write_csv(quote_style="always").replace(",", ", "),
    "single quotes": CLEAN.write_csv(quote_style="always", quote_char="'"),
    "empty rows": "\n\n" + TEXT.replace("yes\n", "yes\n\n,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in TEXT.splitlines()),
    "rows end in a separator": HEADER + BODY.replace("\n", ",\n"),
    "header ends in a separator": HEADER.replace("\n", ",\n") + BODY,
    "header repeated": HEADER + "".join(LINES[:9]) + HEADER + "".join(LINES[9:]),
    "decomposed accents": TEXT.replace("ü", "u\N{COMBINING DIAERESIS}"),
    "code fence": f"```csv\n{TEXT}```\n",
}
ABOVE = {
    "title": "Claims, 2024\n\n" + TEXT,
    "padded title": "Claims,,,\n,,,\n" + TEXT,
    "wordy title": "Claims, by city, age, amount, and so on\n" + TEXT,
    "export details": "Exported:,2024-01-01\nRows,24\n\n" + TEXT,
    "comments": "# made by a program, version 2\n# do not edit\n" + TEXT,
    "separator line": "sep=;\n" + TEXT.replace(",", ";"),
    "group names": "who,,what,\n" + TEXT,
    "generic names": "X1,X2,X3,Y\n" + TEXT,
    "rule": HEADER + "---,---,---,---\n" + BODY,
    "short rule": HEADER + "----,--,------,-\n" + BODY,
    "units": HEADER + ",years,EUR,\n" + BODY,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_dialect_changes_nothing(save, form):
    assert_frame_equal(read_table(save(FORMS[form]), "label"), CLEAN)


@pytest.mark.parametrize("target", ["label", None])
@pytest.mark.parametrize("form", ABOVE)
def test_rows_around_the_header_are_skipped_with_a_notice(save, form, target):
    with pytest.warns(SteelyardWarning, match="Skipped"):
        assert_frame_equal(read_table(save(ABOVE[form]), target), CLEAN)


def test_a_row_of_totals_is_no_class(save):
    with pytest.warns(SteelyardWarning, match="totals"):
        assert_frame_equal(read_table(save(TEXT + "Total,1032,282,6\n"), "label"), CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_encodings(save, encoding):
    assert_frame_equal(read_table(save(TEXT, encoding=encoding)), CLEAN)


def test_windows_1252_that_shows_late(save):
    path = save(HEADER + "Bern,1,2.5,no\n" * 6000 + "Café €,1,2.5,yes\n", encoding="cp1252")
    with pytest.warns(SteelyardWarning, match="Windows-1252"):
        assert read_table(path)["city"][-1] == "Café €"


def test_a_named_encoding(save):
    path = save("city,label\n東京,1\n大阪,0\n", encoding="cp932")
    assert read_table(path, encoding="cp932")["city"].to_list() == ["東京", "大阪"]


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed(save, module):
    assert_frame_equal(read_table(save(module.compress(TEXT.encode()))), CLEAN)


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", TEXT)
    assert_frame_equal(read_table(tmp_path / "t.zip"), CLEAN)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    assert_frame_equal(read_table("-"), CLEAN)


def test_a_path_is_not_a_pattern(save):
    assert_frame_equal(read_table(save(TEXT, "claims [1]*.csv")), CLEAN)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (BODY, None),
        (BODY.replace(",", ";").replace(".", ","), None),
        ("1,2,3,rare\n" + "4,1,9,no\n2,7,8,no\n1,1,1,rare\n" * 3, None),
        ("?,?,no\n" + "1,2.5,no\n3,1.5,yes\n" * 4, None),
        ("low,small,bad\nhigh,big,good\n" * 6, None),
        ("price,size,class\n" + "low,small,bad\nhigh,big,good\n" * 6, ["price", "size", "class"]),
        ("0,1,2,y\n" + "0.5,0.1,0.2,a\n0.3,0.2,0.9,b\n" * 4, ["0", "1", "2", "y"]),
        ("id,2019,2020,y\n" + "1,5,6,0\n2,7,8,1\n" * 4, ["id", "2019", "2020", "y"]),
        ("0,1,2,3\n" + "0,1,2,0\n4,1,3,1\n" * 4, ["0", "1", "2", "3"]),
        ("age,sick\n" + "1,sick\n2,well\n" * 4, ["age", "sick"]),
        ("2019,2020,y\n" + "0.5,0.1,a\n0.3,0.2,b\n" * 4, ["2019", "2020", "y"]),
        ("2024-01-31,y\n" + "0.5,a\n0.3,b\n" * 4, ["2024-01-31", "y"]),
        ("n,y\nA7,rare\n" + "1,a\n2,b\n" * 4, ["n", "y"]),
        ("# x,y\n1,0\n", ["x", "y"]),
        ("x,y\n1,0\n", ["x", "y"]),
    ],
)
def test_a_header_is_told_from_data(save, text, names):
    frame = read_table(save(text))
    assert frame.columns == (names or [f"column_{n}" for n in range(frame.width)])
    assert len(frame) == text.count("\n") - bool(names)


def test_a_row_of_missing_values_is_not_an_empty_row(save):
    frame = read_table(save("a,b\n1,2\nNA,NA\n\n3,4\n"))
    assert frame.rows() == [(1, 2), (None, None), (3, 4)]


def test_prose_is_not_split_at_its_spaces(save):
    assert read_table(save("text,y\n" + ("word " * 300 + ",no\n") * 9)).shape == (9, 2)


def test_options_overrule_the_layout(save):
    path = save("7,9\n1,2\n3,4\n")
    assert read_table(path, header=True).columns == ["7", "9"]
    assert read_table(path, skip_rows=1).rows() == [(1, 2), (3, 4)]
    assert len(read_table(save("a,b\nc,d\n"), header=False)) == 2
    assert read_table(save("a:b\n1:2\n"), separator=":").rows() == [(1, 2)]


def test_names_are_trimmed_and_made_unique(save):
    with pytest.warns(SteelyardWarning, match="repeats the name 'a'"):
        frame = read_table(save(' a ,a,,"two\nlines",*,^a$\n1,2,3,4,x,y\n'))
    assert frame.columns == ["a", "a_1", "column_2", "two lines", "*", "^a$"]
    assert frame.row(0) == (1, 2, 3, 4, "x", "y")


def test_r_leaves_its_row_names_unnamed(save):
    frame = read_table(save('"x" "y"\n"1" 0.5 "a"\n"2" 1.5 "b"\n'))
    assert frame.to_dict(as_series=False) == {"row": [1, 2], "x": [0.5, 1.5], "y": ["a", "b"]}


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ('5" pipe', '5" pipe'),
        ("O'Neil", "O'Neil"),
        ('"a ""b"", c"', 'a "b", c'),
        ('"a\nb"', "a\nb"),
    ],
)
def test_a_quote_that_shows_late(save, typed, value):
    frame = read_table(save("n,text,y\n" + "1,word,a\n" * 1100 + f"2,{typed},b\n3,word,a\n"))
    assert frame.tail(2).rows() == [(2, value, "b"), (3, "word", "a")]


words = st.text("ab ,;\t|\"'\né", max_size=6).map("x{}x".format)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(-999, 999), words, st.floats(-1e9, 1e9)), min_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_what_the_csv_module_writes_comes_back(save, rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("n", "text", "x"), *rows])
    path = save(text.getvalue())
    assert read_table(path, decimal=".").rows() == rows
    plan = open_or_plan(path, decimal=".", streams=lambda _: True)
    assert pl.concat(map(plan.parse, plan.cells(3))).rows() == rows


def test_published_files(shared_data):
    for entry in pl.read_csv(shared_data / "raw" / "INDEX.csv").iter_rows(named=True):
        target = -1 if entry["target_column"].startswith("last") else entry["target_column"]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipped 1 row")
            table = open_table(shared_data / "raw" / entry["file"], target)
        counts = {f"{label}={rows}" for label, rows in table.y.value_counts().rows()}
        assert (len(table.frame), counts) == (entry["rows"], set(entry["class_counts"].split("; ")))


BELOW = {
    "source": "\nSource: World Bank\n",
    "source with commas": "Source: Smith, Jones, Lee, Wu, 2020\n",
    "psql": "(24 rows)\n",
    "sql server": "\n(24 rows affected)\n\nCompletion time: 2024-01-01T10:00:00\n",
    "spreadsheet": ",,,\nFigures are provisional,,,\n" + ",,,\n" * 100,
    "totals and a note": "Total,1032,282,\n\n* provisional",
}


@pytest.mark.parametrize("target", ["label", "city", None])
@pytest.mark.parametrize("form", BELOW)
def test_notes_below_the_table_are_skipped_with_a_notice(save, form, target):
    with pytest.warns(SteelyardWarning, match="below the table|totals"):
        frame = read_table(save(TEXT + BODY * 50 + BELOW[form]), target)
    assert_frame_equal(frame, pl.concat([CLEAN] * 51))


def test_a_note_below_a_sheet_is_skipped(tmp_path):
    from xlsxwriter import Workbook

    with Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([CLEAN.columns, *CLEAN.rows(), [], ["Source: ONS"]]):
            sheet.write_row(number, 0, row)
    with pytest.warns(SteelyardWarning, match="below the table"):
        assert_frame_equal(read_table(tmp_path / "table.xlsx", "label"), CLEAN)


@pytest.mark.parametrize("end", ["New York", "\nZür", "\nBern,3\n", "Source: x\n" + BODY])
def test_a_cut_row_or_a_note_among_the_rows_is_no_footer(save, end):
    with pytest.raises(InputError, match="Ragged"):
        read_table(save(TEXT + end), "label")


@pytest.mark.parametrize("row", ["Total Energies,3,1.5,no\n", '"a\n\nNote: b",3,1.5,no\n'])
def test_a_real_last_row_stays(save, row):
    assert len(read_table(save(TEXT + row), "label")) == len(CLEAN) + 1


def test_a_table_boxed_by_a_sql_shell(save):
    border = "+--------+-----+--------+-------+\n"
    header, *lines = (f"| {line.replace(',', ' | ')} |\n" for line in TEXT.splitlines())
    text = border + header + border + "".join(lines) + border
    assert_frame_equal(read_table(save(text, "table.txt"), "label"), CLEAN)


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("full name\ty\n" + "Ann Lee\t0\nBo Wu\t1\n" * 5, ["Ann Lee", "Bo Wu"]),
        ("net pay\ty\n" + "1 200\t0\n3 400\t1\n" * 5, [1200, 3400]),
        ("1, 2, 3\t0\n4, 5, 6\t1\n" * 5, ["1, 2, 3", "4, 5, 6"]),
    ],
)
def test_spaces_and_commas_between_tabs_may_be_part_of_a_cell(save, text, cells):
    assert read_table(save(text, "table.tsv")).to_series().to_list() == cells * 5


def test_r_names_its_rows_with_words_too(save):
    text = '"mpg" "am"\n' + "".join(f'"Mazda {n}" {n}.5 {n % 2}\n' for n in range(12))
    with pytest.warns(SteelyardWarning, match="row names"):
        assert read_table(save(text, "cars.txt")).columns == ["row", "mpg", "am"]


def test_numpy_starts_its_header_with_a_hash(save):
    assert read_table(save("# a b y\n" + "1.5 2.5 0\n" * 5, "table.txt"), "y").shape == (5, 3)


def test_a_first_row_of_negative_results_is_no_rule(save):
    assert len(read_table(save("a,b,y\n" + "-,-,-\n+,-,+\n-,+,-\n" * 5), "y")) == 15


def test_row_names_that_repeat_can_be_read_back(save, tmp_path):
    table = open_table(save('"x" "y"\n"1" 1.5 0\n"2" 2.5 1\n', "table.txt"))
    with TableWriter(tmp_path / "out.txt", table.plan) as writer:
        writer.keep(table.cells[[0, 1, 1]])
    assert read_table(tmp_path / "out.txt")["row"].to_list() == [1, 2, 2]
