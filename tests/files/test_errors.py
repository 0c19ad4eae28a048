"""Broken files, and files past a limit."""

import gzip
import io
import random
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from steelyard import read_table
from steelyard.exceptions import InputError

GOOD = "age,churn,city\n" + "1,no,Bern\n2,yes,Rome\n" * 600


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff \n\n", "is empty"),
        ("age,churn\n", "no rows"),
        ("churn\nno\nyes\n", "only one column"),
        ("age,churn\n1,\n2,\n", "none of its rows has a label"),
        ("age,churn\n1,no\n2,no,3\n4,no\n", "line 3 .* 3 cells, and the table has 2"),
        (GOOD + '3,no,"a\nb"\n3,no\n' + GOOD, "line 1204 .* 2 cells"),
        (GOOD + '3,"no,no"\n4,no,Bern\n', "line 1202 .* 2 cells"),
        (GOOD + "3,no,Bern,CH\n", "line 1202 .* 4 cells"),
        (GOOD + "3,n", "line 1202 .* truncated"),
        (GOOD + '3,no,"Bern\n4,no,Rome\n', "quote on line 1202 .* never closed"),
        (GOOD + '3,no,"Bern\n4,no,"Rome\n', "quote on line 1202 .* never closed"),
        ("age,churn\n1,yes\n2,no\n3,ye", "truncated"),
        (gzip.compress(GOOD.encode(), mtime=0)[:-20], "truncated"),
        (random.Random(0).randbytes(5000), "binary"),
        (bytes(5000), "binary"),
        (b"%PDF-1.7\nage,churn\n", "binary"),
        ('{"age": 1, "churn": 0}\n{"age": 2, "chu', "Line 2 .* truncated"),
        ('{"age": {"0": 1}, "churn": {"0": 1}}', "orient='records'"),
        ("@relation r\n@attribute churn real\n", "truncated"),
        ("@relation r\n@attribute a real\n@attribute churn real\n@data\n1,0\n2\n", "line 6"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_broken_file(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content), "churn")


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ipc_stream", "write_excel"])
def test_a_truncated_binary_file(save, write):
    whole = io.BytesIO()
    getattr(pl.read_csv(GOOD.encode()), write)(whole)
    with pytest.raises(InputError, match="truncated or damaged"):
        read_table(save(whole.getvalue()[: whole.tell() // 2]))


@pytest.mark.parametrize(
    ("header", "target", "message"),
    [
        ("age,Churn", "chrun", "Did you mean 'Churn'"),
        ("age,churn", "label", "The columns are 'age', 'churn'"),
        ("age,churn", "2", "from 0 to 1"),
        ("Churn,churn", "CHURN", "'Churn' or 'churn'"),
        ("churn,churn", "churn", "several columns named"),
        ("7,1", "churn", "no header"),
    ],
)
def test_a_mistyped_target(save, header, target, message):
    with pytest.raises(InputError, match=message):
        read_table(save(f"{header}\n1,0\n2,1\n"), target)


def test_a_folder_or_nothing_in_place_of_a_file(save, tmp_path):
    save(GOOD)
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="no file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("option", ["encoding", "separator", "quote", "decimal", "sheet"])
def test_a_bad_option(save, option):
    with pytest.raises(InputError, match=option):
        read_table(save(GOOD), **{option: "nonsense"})


UNDER_A_CAP = """
import resource, sys
from steelyard.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    print(main(["resample", path, "--target", "-1", "-o", path + ".csv"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(save, tmp_path, monkeypatch):
    far = tmp_path / "far.xlsx"
    with xlsxwriter.Workbook(far) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1), sheet.write("XFD1048576", 1)
    swollen = tmp_path / "swollen.xlsx"
    with zipfile.ZipFile(swollen, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 2**31
    limits = {
        save(("1," * 100_000 + "1\n") * 3, "wide.csv"): "the limit is 100,000",
        save("x,y\n" + "".join(f"1,{n}\n" for n in range(10_001)), "ids.csv"): "limit on classes",
        save(f"x,y\n{'a' * 1_000_001},1\n", "cell.csv"): "1,000,000 characters",
        save(f"{GOOD}1,no,{'a' * 1_000_001}\n", "late.csv"): "1,000,000 characters",
        save(gzip.compress(b"a" * 2**22) * 2000, "line.csv.gz"): "more than 16 MiB",
        far: "spans 17,179,869,184 cells",
        swollen: "unpacks to 2,048 MiB",
    }
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # Each thread's stack counts toward the cap.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    command = [sys.executable, "-c", UNDER_A_CAP, *limits]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["2"] * len(limits), done.stderr
    for message, expected in zip(done.stderr.splitlines(), limits.values(), strict=True):
        assert expected in message
