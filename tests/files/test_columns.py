"""Column kinds, labels, and reading by a model's columns."""

import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from steelyard import read_table
from steelyard.exceptions import InputError, SteelyardWarning
from steelyard.files import open_or_plan, open_table

pytestmark = pytest.mark.usefixtures("route")


@pytest.fixture
def column(save):
    """Read cells as a column, whole and in batches, which must agree."""

    def column(cells, separator=";", **options):
        lines = (f'"{cell}"{separator}{"ab"[n % 2]}\n' for n, cell in enumerate(cells))
        path = save(f"x{separator}y\n" + "".join(lines))
        frame = read_table(path, "y", **options)
        plan = open_or_plan(path, "y", streams=lambda _: True, **options)
        assert_frame_equal(pl.concat(map(plan.parse, plan.cells(700))), frame)
        return frame["x"].to_list()

    return column


def same(found, expected):
    return found == expected and list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "-3", "+4"], [1, 2, -3, 4]),
        (["1.0", "2.00"], [1, 2]),
        (["1.5", "2e3", ".5"], [1.5, 2000.0, 0.5]),
        (["1,5", "1.234,5", "1,2E-1"], [1.5, 1234.5, 0.12]),
        (["1,234.5", "12,34,567", "1,234,567"], [1234.5, 1234567.0, 1234567.0]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1\xa0234,5", "1 000"], [1234.5, 1000.0]),
        (["1'234.5", "0.5"], [1234.5, 0.5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.1%", "50 %", "0"], [0.011, 0.5, 0.0]),
        (["$1,200.50", "-$3", "$-4", "($5)"], [1200.5, -3.0, -4.0, -5.0]),
        (["12,50 €", "-3 €"], [12.5, -3.0]),
        (["$1.50", "$ -  ", "$(2.00)"], [1.5, 0.0, -2.0]),
        (["1,50 €", "-   €"], [1.5, 0.0]),
        (["12 k", "900"], ["12 k", "900"]),
        (["12.50 DR", "3.25"], ["12.50 DR", "3.25"]),
        (["3 kg", "0"], [3, 0]),
        (["EUR 12", "EUR 3"], [12, 3]),
        (["36 months", "60 months"], [36, 60]),
        (["\N{MINUS SIGN}1.5", "2.5-", "(3)"], [-1.5, -2.5, -3.0]),
        (["1", "NA", "n/a", "?", " ", "NULL", "None", "-", "#DIV/0!", "nan"], [1, *[None] * 9]),
        (["NA", "None", "US", "", "?", " ab "], ["NA", "None", "US", None, None, "ab"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["007", "12", "NA"], ["007", "12", None]),
        (["4111111111111111", "12"], ["4111111111111111", "12"]),
        (["+491701234567", "+491701234568"], ["+491701234567", "+491701234568"]),
        (["1 kg", "2 lb"], ["1 kg", "2 lb"]),
        (["12A", "13A"], ["12A", "13A"]),
        (["1-2", "3-4"], ["1-2", "3-4"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["", "NA"], [None, None]),
    ],
)
def test_numbers_flags_and_words(column, cells, values):
    assert same(column(cells), values)


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-2024"],
        *["31 Jan 2024", "31 January 2024", "Jan 31, 2024", "January 31 2024", "31JAN2024"],
        *["Wednesday, January 31, 2024", "31st Jan 2024"],
    ],
)
def test_dates(column, cell):
    assert column([cell, "NA"]) == [date(2024, 1, 31), None]


@pytest.mark.parametrize(
    ("cells", "zone"),
    [
        (["2024-01-31 15:04", "2024-01-31T15:04:00.000", "2024-01-31"], None),
        (["1/31/2024 3:04 PM", "1/31/2024 15:04:00", "1/31/2024"], None),
        (["2024-01-31T15:04:00Z", "2024-01-31T16:04:00+01:00", "2024-01-31"], UTC),
    ],
)
def test_times(column, cells, zone):
    moment = datetime(2024, 1, 31, 15, 4, tzinfo=zone)
    assert column(cells) == [moment, moment, datetime(2024, 1, 31, tzinfo=zone)]


def test_credits_and_debits_are_not_read_alike(column):
    cells = [f"{n}.50 {'CR' if n % 2 else 'DR'}" for n in range(20)]
    with pytest.warns(SteelyardWarning, match="different units .'CR' and 'DR'"):
        assert column(cells) == cells


def test_a_short_year_is_read_aloud(column):
    with pytest.warns(SteelyardWarning, match="'31-Jan-24' is read as 2024-01-31"):
        assert column(["31-Jan-24"]) == [date(2024, 1, 31)]


def test_days_in_a_row_show_that_the_year_comes_first(column):
    with pytest.warns(SteelyardWarning, match="'24-01-01' is read as 2024-01-01"):
        dates = column([f"24-01-{day:02}" for day in range(1, 20)])
    assert dates == [date(2024, 1, day) for day in range(1, 20)]


def test_day_and_month_are_never_guessed(column):
    cells = ["01/01/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'03/04/2024' in row 3.*--day-first"):
        column(cells)
    assert column(cells[:1]) == [date(2024, 1, 1)]
    assert column(cells, day_first=True)[1] == date(2024, 4, 3)
    assert column(cells, day_first=False)[1] == date(2024, 3, 4)
    assert column(cells * 600 + ["04/13/2024"])[1] == date(2024, 3, 4)


def test_one_column_settles_another(save):
    path = save("a;b;c;d\n03/04/2024;30/04/2024;1.234;0,5\n")
    with pytest.warns(SteelyardWarning, match="other dates"):
        assert read_table(path).row(0) == (date(2024, 4, 3), date(2024, 4, 30), 1234, 0.5)


def test_a_mark_before_three_digits(column):
    for cell in ("1,234", "1.234"):
        with pytest.raises(InputError, match="--decimal"):
            column([cell])
    assert column(["1,234"], decimal="comma") == [1.234]
    assert column(["1.234"], decimal="comma") == [1234]
    assert column(["1.234"], ",") == [1.234]
    with pytest.warns(SteelyardWarning, match="read as 1234"):
        assert column(["1,234"], ",") == [1234]


@pytest.mark.parametrize(
    ("early", "late", "values"),
    [
        ("1", "2.5", [1.0, 2.5]),
        ("1.0", "2.5", [1.0, 2.5]),
        ("1", "2,5", [1.0, 2.5]),
        ("1", "NA", [1, None]),
        ("1.5", "nan", [1.5, None]),
        ("1", "007", ["1", "007"]),
        ("1", "1234567890123456", ["1", "1234567890123456"]),
        ("1", "123456789012345678901234", ["1", "123456789012345678901234"]),
        ("1", " A7", ["1", "A7"]),
        ("", "7", [None, 7]),
        ("", "2024-01-31", [None, date(2024, 1, 31)]),
        ("NA", "US", ["NA", "US"]),
        ("true", "maybe", ["true", "maybe"]),
    ],
)
def test_a_kind_that_shows_late(column, early, late, values):
    assert same(column([early] * 1500 + [late])[-2:], values)


def test_a_slip_among_measurements(column):
    cells = [f"{n}.5" for n in range(1200)] + ["about 7"]
    with pytest.raises(InputError, match=r"'about 7' in row 1,202.*--missing.*--text"):
        column(cells)
    assert column(cells, missing="about 7")[-2:] == [1199.5, None]
    assert column(cells, text="X")[-2:] == ["1199.5", "about 7"]


def test_a_word_among_whole_numbers(column):
    with pytest.warns(SteelyardWarning, match="'30 or more' in row 32, among numbers"):
        assert column([*range(30), "30 or more"])[0] == "0"


@pytest.mark.parametrize("cells", [["1.5", "2,5", "3.5", "4,5"], ["13/01/2024", "01/14/2024"]])
def test_a_column_spelled_two_ways(column, cells):
    with pytest.raises(InputError, match="spelled another way"):
        column(cells)


def test_an_impossible_date(column):
    with pytest.raises(InputError, match="'2024-02-30' in row 30, among dates"):
        column([f"2024-02-{day}" for day in (*range(1, 29), 30)])


def test_levels_that_differ_by_case_stay_apart(column):
    with pytest.warns(SteelyardWarning, match="'AA'/'Aa'/'aa'"):
        assert column(["AA", "Aa", "aa"]) == ["AA", "Aa", "aa"]


def test_labels_that_differ_by_case_are_one(save):
    path = save("x,Churn\n1,yes\n2,Yes\n3, Yes \n4,no\n")
    with pytest.warns(SteelyardWarning, match="--keep-case"):
        table = open_table(path, " churn")
    assert (table.target, table.y.to_list()) == ("Churn", ["Yes", "Yes", "Yes", "no"])
    assert table.find_label("YES") == "Yes"
    assert open_table(path, "CHURN", keep_case=True).y.to_list() == ["yes", "Yes", "Yes", "no"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["1", "1.0", "0"], [1, 1, 0]), (["NA", "None", "EU"],) * 2, (["10%", "20%"],) * 2],
)
def test_labels(save, cells, labels):
    path = save("x,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert same(open_table(path, -1).y.to_list(), labels)


def test_rows_without_a_label(save):
    path = save("x,y\n1,0\n\n2,\n3,1\n4,NA\n")
    with pytest.raises(InputError, match=r"2 rows of 4, first in row 4.*--skip-unlabelled"):
        open_table(path, "y")
    with pytest.warns(SteelyardWarning, match="Left out 2 rows"):
        table = open_table(path, "y", skip_unlabelled=True)
    assert table.frame.rows() == [(1, 0), (3, 1)]
    assert (len(table.cells), table.row_numbers.to_list()) == (2, [1, 3])


@pytest.fixture
def stored(save):
    table = open_table(save("y;zip;when;amount;ok\na;01067;30/04/2024;1,5;true\n"), "y")
    return json.loads(json.dumps(table.describe(table.X.columns)))


ROW = ("80331", date(2024, 4, 3), 1.234, True)


@pytest.mark.parametrize(
    "text",
    [
        "zip;when;amount;ok\n80331;03/04/2024;1,234;true\n",
        "OK,note,Amount,when,zip\n1,hello,1.2340,2024-04-03,80331\n",
        "80331;03/04/2024;1,234;true\n",
        "b;80331;03/04/2024;1,234;true\n",
    ],
)
def test_a_new_file_is_read_by_stored_columns(save, stored, text):
    frame = open_table(save(text), columns=stored).frame
    assert frame.select("zip", "when", "amount", "ok").rows() == [ROW]


def test_stored_columns_apply_to_parquet(tmp_path, stored):
    columns = {"zip": [80331], "when": ["03/04/2024"], "amount": [1.234], "ok": [True]}
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    assert open_table(tmp_path / "t.parquet", columns=stored).frame.rows() == [ROW]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zip;when;amuont;ok\n1;;2;\n", "lacks the column 'amount'.*'amuont'"),
        ("zip;when;amount;ok\n1;;2;\n1;;3;\n1;;much;\n", "'much' in row 4.*numbers"),
        ("1;2\n3;4\n", "no header and 2 columns"),
    ],
)
def test_a_new_file_that_does_not_fit(save, stored, text, message):
    with pytest.raises(InputError, match=message):
        open_table(save(text), columns=stored)


def test_a_model_of_whole_numbers_does_not_take_thousands_for_decimals(save):
    columns = open_table(save("balance,y\n1787,a\n20,b\n"), "y").describe(["balance"])
    later = save("balance;note\n1.787;a\n20;b\n")
    with pytest.raises(InputError, match="--decimal"):
        open_table(later, columns=columns)
    assert open_table(later, columns=columns, decimal=",").frame["balance"][0] == 1787
