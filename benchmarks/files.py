"""Reading a clean CSV beside polars alone, and the command line's start beside Python's.

python -m benchmarks.files [MEGABYTES] [TABLE ...]
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks._timing import load_set, race
from steelyard import read_table
from steelyard.exceptions import SteelyardWarning


def measurements():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(100_000, 30)).round(6))
    return frame.with_columns(target=pl.Series(rng.random(len(frame)) < 0.01).cast(pl.Int8))


def payments():
    """An identifier, a time, categories, and numbers with gaps."""
    rng, rows = np.random.default_rng(0), 100_000
    seconds = rng.integers(1_600_000_000, 1_700_000_000, rows)
    return pl.DataFrame(
        {
            "id": [f"T{number:x}" for number in rng.integers(2**40, size=rows)],
            "time": pl.from_epoch(pl.Series(seconds)).dt.to_string("%Y-%m-%d %H:%M:%S"),
            "shop": [f"shop {number}" for number in rng.integers(2000, size=rows)],
            "channel": rng.choice(["web", "phone", "store"], rows),
            "items": rng.poisson(3, rows),
            **{f"x{n}": rng.lognormal(3, 1, rows).round(2) for n in range(5)},
            "score": pl.Series(rng.random(rows).round(3)).scatter(range(0, rows, 7), None),
            "target": rng.choice(["ok", "fraud"], rows, p=[0.99, 0.01]),
        }
    )


def real(name):
    X, y = load_set(name)
    return X.with_columns(target=y)


TABLES = {
    "measurements": measurements,
    "covertype": lambda: real("covertype"),
    "telco_churn": lambda: real("telco_churn"),
    "payments": payments,
}


def write(frame, path, megabytes):
    body = frame.write_csv(include_header=False).encode()
    with path.open("wb") as file:
        frame.clear().write_csv(file)
        for _ in range(max(1, round(megabytes * 1e6 / len(body)))):
            file.write(body)


def compare_readers(name, path):
    readers = {"us": lambda: read_table(path, "target"), name: lambda: pl.read_csv(path)}
    if name == "payments":  # By default polars leaves times as text.
        readers["payments, polars parsing times"] = lambda: pl.read_csv(path, try_parse_dates=True)
    seconds = race(readers)
    us, size = seconds.pop("us"), path.stat().st_size / 1e6
    for label, peer in seconds.items():
        print(f"| {label} | {size:,.0f} | {peer:.2f} | {us:.2f} | {us / peer:.2f} |", flush=True)


def main(megabytes=1000, *names):
    warnings.simplefilter("ignore", SteelyardWarning)
    print("| Table | MB | polars (s) | read_table (s) | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name in names or TABLES:
            write(TABLES[name](), path, float(megabytes))
            compare_readers(name, path)
    commands = {
        "empty": [sys.executable, "-c", ""],
        "help": [Path(sys.executable).with_name("steelyard"), "--help"],
    }
    runs = {n: lambda c=c: subprocess.run(c, capture_output=True) for n, c in commands.items()}
    empty, help = race(runs, repeats=21).values()
    print(f"\n`steelyard --help`: {help * 1000:.0f} ms, {help / empty:.1f}x an empty Python start")


if __name__ == "__main__":
    main(*sys.argv[1:])
