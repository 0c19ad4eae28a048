"""The whole-product benchmark's tables and chart."""

import re
from collections import defaultdict
from itertools import product
from statistics import geometric_mean

from benchmarks._inputs import table

_MEMORY_NOISE = 4e6
_SHOWN = {
    "50,000 x 30": "50000x30@5%",
    "200,000 x 30": "200000x30@5%",
    "1,000,000 x 30": "1000000x30@5%",
    "skin": "skin",
    "shuttle": "shuttle_multi",
    "adult": "adult",
    "covertype": "covertype",
}


def ratio(record):
    return record["peer"] / record["ours"]


def describe(record):
    ours = f"{record['cell']}: {record['ours']:.4f} s, {record['our_bytes'] / 1e6:.0f} MB"
    if "left_out" in record:
        return f"{ours}; peer left out, {record['left_out']}"
    peer = f"peer {record['peer']:.4f} s, {record['peer_bytes'] / 1e6:.0f} MB"
    return f"{ours}; {peer}; {ratio(record):.2f}x{'' if record['same'] else '; results differ'}"


def is_large(record):
    rows = re.match(r"\d+", record["input"])
    return (int(rows[0]) if rows else len(table(record["input"])[1])) >= 48_000


def large_by_sampler(records):
    timed = (r for r in records if "peer" in r and r["group"] == "sampler" and is_large(r))
    return grouped(timed, lambda record: record["job"])


def grouped(records, key):
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(ratio(record))
    return groups


def print_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")


def times(ratios, summary=geometric_mean):
    if not ratios:
        return ""
    figure = summary(ratios)
    return f"{figure:.0f}x" if figure >= 9.95 else f"{figure:.1f}x"


def print_by_sampler(timed):
    samplers = [record for record in timed if record["group"] == "sampler"]
    sized = grouped(samplers, lambda r: (r["job"], is_large(r)))
    cells = grouped(samplers, lambda r: (r["job"], r["input"], r["interface"]))
    rows = [
        [
            f"`{job}`",
            *(times(sized[job, large]) for large in (False, True)),
            *(times(cells[job, name, "float64"]) for name in _SHOWN.values()),
        ]
        for job in grouped(samplers, lambda r: r["job"])
    ]
    print_table(["Sampler", "Small", "Large", *_SHOWN], rows)


def print_by_interface(timed):
    sized = grouped(timed, lambda r: (r["group"], r["interface"], is_large(r)))
    columns = list(product((False, True), (geometric_mean, min)))
    rows = [
        [*key, *(times(sized[*key, large], summary) for large, summary in columns)]
        for key in grouped(timed, lambda r: (r["group"], r["interface"]))
    ]
    print_table(["Jobs", "Interface", "Small", "Least", "Large", "Least"], rows)


def print_summary(records):
    timed = [record for record in records if "peer" in record]
    print_by_sampler(timed)
    print_by_interface(timed)
    if large := large_by_sampler(records):
        mean = geometric_mean(map(geometric_mean, large.values()))
        print(f"\nOn large inputs, the geometric mean over {len(large)} samplers is {mean:.1f}x.")
    sections = {
        "Slower": [r for r in timed if ratio(r) < 1],
        "More memory": [r for r in timed if r["our_bytes"] > r["peer_bytes"] + _MEMORY_NOISE],
        "Results differ": [r for r in timed if not r["same"]],
        "Left out": [r for r in records if "peer" not in r],
    }
    for title, listed in sections.items():
        print(f"\n{title}: {len(listed)} of {len(records)}", *map(describe, listed), sep="\n- ")


def draw_chart(records, path):
    from matplotlib.figure import Figure

    large = large_by_sampler(records)
    names = sorted(large, key=lambda name: geometric_mean(large[name]))
    figure = Figure(figsize=(7.5, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, [geometric_mean(large[name]) - 1 for name in names], left=1, color="#b9d3e8")
    for place, name in enumerate(names):
        axes.plot(large[name], [place] * len(large[name]), ".", color="#1b4f7a")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Times as fast as imbalanced-learn; a dot for each large input")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
