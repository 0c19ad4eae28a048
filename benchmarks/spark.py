"""Resampling on a cluster of two executor processes, and again with one of them ended midway.

    python -m benchmarks.spark [--rows 2000000] [--only PATTERN]

Everything binds to 127.0.0.1. The executor that is ended is found among this run's own processes.
"""

import argparse
import json
import os
import re
import signal
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import polars as pl
import pyspark
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from benchmarks.streaming import part
from steelyard.spark import resample
from steelyard.strategies import make_sampler

PARTITIONS, RARE = 8, 0.01


def start_cluster(folder):
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_HOME": str(spark_home(folder)),
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.master.rest.enabled": False,
        "spark.executor.memory": "1g",
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": PARTITIONS,
        "spark.sql.files.maxPartitionBytes": "64m",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    spark = (
        SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    )
    spark.sparkContext.setLogLevel("OFF")
    return spark


def spark_home(folder):
    """Workers write their logs under Spark's home, so give them one that is thrown away."""
    (home := folder / "spark").mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    (home / "RELEASE").touch()
    return home


def own_processes(pid=None):
    """The command line of each descendant of this process, by its id."""
    found = {}
    try:
        for listing in Path(f"/proc/{pid or os.getpid()}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                found |= {child: Path(f"/proc/{child}/cmdline").read_text()} | own_processes(child)
    except OSError:  # It has just ended.
        pass
    return found


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 977


def end_an_executor():
    executors = [pid for pid, line in own_processes().items() if "ExecutorBackend" in line]
    os.kill(min(executors), signal.SIGKILL)


def totals(spark):
    """Bytes shuffled, and tasks failed, so far."""
    context = spark.sparkContext
    address = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages"
    time.sleep(0.3)  # Spark's listener lags a little.
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as answer:
        stages = json.load(answer)
    return [sum(stage[key] for stage in stages) for key in ("shuffleWriteBytes", "numFailedTasks")]


def run_case(spark, name, work, folder, end_after=None):
    """Time `work` and the writing of its rows. Returns the seconds, and a digest of the rows."""
    before, start = totals(spark), time.perf_counter()
    if end_after:
        (timer := threading.Timer(end_after, end_an_executor)).start()
    result = work()
    planned = time.perf_counter() - start
    result.write.parquet(str(folder / "out"), mode="overwrite")
    seconds = time.perf_counter() - start
    if end_after:
        timer.cancel()
    shuffled, failed = (now - then for now, then in zip(totals(spark), before, strict=True))
    written = pl.scan_parquet(folder / "out" / "*.parquet")
    digest = written.select(pl.len(), pl.struct(pl.all()).hash().sum()).collect(engine="streaming")
    workers = [pid for pid, line in own_processes().items() if "pyspark.daemon" in line]
    peak = max(map(peak_megabytes, workers), default=0)
    print(
        f"| {name} | {planned:.1f} | {seconds - planned:.1f} | {digest[0, 0]:,} | "
        f"{shuffled / 1e6:.1f} | {peak:.0f} | {failed} | {digest[0, 1]:016x} |",
        flush=True,
    )
    return seconds, digest.row(0)


def run(spark, folder, rows, pattern):
    (folder / "in").mkdir()
    for number in range(PARTITIONS):
        part(number, rows // PARTITIONS, RARE).write_parquet(folder / "in" / f"{number}.parquet")
    frame = spark.read.parquet(str(folder / "in"))

    def sampling(method, source=frame, **options):
        return lambda: resample(source, "y", make_sampler(method, random_state=0), **options)

    # Start the Python workers, and load the compiled search in each.
    sampling("adasyn", frame.where(F.col("x0") > 1.5))()
    blocks = int(rows * RARE / 3.5)
    cases = {
        "plain copy": lambda: frame,
        "random-under": sampling("random-under"),
        "smote": sampling("smote"),
        "smote, 4 blocks": sampling("smote", block_rows=blocks),
        "adasyn": sampling("adasyn"),
        "tomek": sampling("tomek"),
    }
    print(
        "| Case | Planning, s | Writing, s | Rows out | Shuffled, MB | Python worker's peak so "
        "far, MB | Failed tasks | Digest |\n|---|---:|---:|---:|---:|---:|---:|---|"
    )
    results = {n: run_case(spark, n, w, folder) for n, w in cases.items() if re.search(pattern, n)}
    if "adasyn" in results:
        seconds, digest = results["adasyn"]
        name = "adasyn, an executor ended"
        if run_case(spark, name, cases["adasyn"], folder, seconds / 2)[1] != digest:
            raise SystemExit("The rows differ after the loss of an executor.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, start_cluster(Path(folder)) as spark:
        run(spark, Path(folder), options.rows, options.only)


if __name__ == "__main__":
    main()
