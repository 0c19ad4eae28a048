"""Time and peak memory on a 3 GB table and on a tenth of it, beside a plain copy by polars.

    python -m benchmarks.streaming [--rows 16000000] [--only PATTERN] [--folder PATH]

Each case is a process of its own, start-up included. It needs about 16 GB of free disk.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS, RARE, PART = 24, 0.002, 200_000


def part(number, rows=PART, rare=RARE):
    """Gaussian columns, with the rare class a little apart: no search can prune them."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(number)
    y = random.random(rows) < rare
    columns = {f"x{place}": random.standard_normal(rows) + 0.5 * y for place in range(COLUMNS)}
    return pl.DataFrame(columns | {"y": y.astype(np.int8)})


def write_table(path, rows):
    import polars as pl
    from polars.io.plugins import register_io_source

    parts = register_io_source(lambda *_: map(part, range(rows // PART)), schema=part(0, 1).schema)
    parts.sink_parquet(path)
    if rows <= 2_000_000:
        pl.scan_parquet(path).sink_csv(Path(path).with_suffix(".csv"))


def measure(*arguments):
    """Run Python, and return its seconds and its peak resident megabytes.

    A child's peak starts at its parent's, so this process imports nothing large.
    """
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def cases(table, folder):
    """Each case's name, its arguments, and the output to compare with a plain copy, if any."""
    out, model, text = folder / "out.parquet", folder / "model", table.with_suffix(".csv")
    lazily = (
        "import sys, polars, steelyard; frame = polars.scan_parquet(sys.argv[1]); "
        "steelyard.balance(frame, 'y', random_state=0).sink_parquet(sys.argv[2])"
    )

    def command(name, *more):
        return "-m", "steelyard", name, *more

    def resample(method, source=table, output=out):
        return command("resample", source, "-t", "y", "--method", method, "-o", output, "--force")

    yield "resample, smote", resample("smote"), out
    yield "balance, smote", ("-c", lazily, table, out), out
    yield "resample, random-under", resample("random-under"), None
    if text.exists():
        yield (
            "resample, smote, CSV",
            resample("smote", text, folder / "out.csv"),
            folder / "out.csv",
        )
    yield "resample, adasyn", resample("adasyn"), None
    yield "resample, tomek", resample("tomek"), None
    yield "diagnose", command("diagnose", table, "-t", "y"), None
    yield "fit", command("fit", table, "-t", "y", "-o", model, "--force"), None
    yield "predict", command("predict", model, table, "-o", out, "--force"), None


def plain_copy(path):
    kind, copy = path.suffix[1:], path.with_stem("copy")
    code = f"import sys, polars; polars.scan_{kind}(sys.argv[1]).sink_{kind}(sys.argv[2])"
    result = measure("-c", code, path, copy)
    copy.unlink()
    return result


def run(folder, sizes, pattern):
    print("| Rows | Case | Seconds | Peak MB | Plain copy: seconds | Peak MB | Time over copy's |")
    print("|---:|---|---:|---:|---:|---:|---:|")
    for rows in sizes:
        if not (table := folder / f"{rows}.parquet").exists():
            code = (
                f"from benchmarks.streaming import write_table; write_table({str(table)!r}, {rows})"
            )
            measure("-c", code)
        for name, arguments, output in cases(table, folder):
            if re.search(pattern, f"{rows} {name}"):
                seconds, peak = measure(*arguments)
                beside = " | | "
                if output:
                    copy_seconds, copy_peak = plain_copy(output)
                    beside = f"{copy_seconds:.1f} | {copy_peak:.0f} | {seconds / copy_seconds:.2f}"
                print(f"| {rows:,} | {name} | {seconds:.1f} | {peak:.0f} | {beside} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=16_000_000)
    parser.add_argument("--only", default="", help="a pattern for 'ROWS CASE'")
    parser.add_argument("--folder", type=Path, help="keep the tables here, to use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        if shutil.disk_usage(folder).free < (needed := 1000 * options.rows):
            raise SystemExit(f"{folder} needs {needed / 1e9:.0f} GB free.")
        run(folder, [options.rows // 10, options.rows], options.only)


if __name__ == "__main__":
    main()
