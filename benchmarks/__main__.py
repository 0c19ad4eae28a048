"""Every sampler, ensemble and metric beside imbalanced-learn, through each interface, on Linux.

Results are appended to a file as they come, so a run can be stopped and taken up again.
"""

import argparse
import json
import re
import warnings
from pathlib import Path

from benchmarks._cells import TOO_SLOW_IN_THE_PEER, cells
from benchmarks._measure import measure
from benchmarks._summary import describe, draw_chart, is_large, print_summary
from steelyard.neighbors import Search


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for 'job input interface'")
    parser.add_argument("--again", action="store_true", help="measure cells that have a result")
    parser.add_argument("--results", type=Path, default=Path("benchmark-results.jsonl"))
    parser.add_argument("--chart", type=Path, help="where to draw the samplers' ratios")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    options.results.touch()
    records = {r["cell"]: r for r in map(json.loads, options.results.read_text().splitlines())}
    for cell in cells():
        name = f"{cell.job} {cell.input} {cell.interface}"
        if re.search(options.only, name) and (options.again or name not in records):
            # Small inputs are timed as in a fresh process, before the compiled search has loaded.
            Search.pairs_so_far = 1e18 if is_large(cell._asdict()) else -1e18
            with_peer = (cell.job, cell.input) not in TOO_SLOW_IN_THE_PEER
            record = {"cell": name, **cell._asdict(), **measure(cell, with_peer=with_peer)}
            del record["prepare"]
            records[name] = record
            print(describe(record), flush=True)
            with options.results.open("a") as file:
                print(json.dumps(record), file=file)
    print_summary(list(records.values()))
    if options.chart:
        draw_chart(list(records.values()), options.chart)


if __name__ == "__main__":
    main()
