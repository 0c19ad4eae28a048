"""The whole-product benchmark's tables and chart."""

from collections import defaultdict
from statistics import geometric_mean

from benchmarks._inputs import table

_MEMORY_NOISE = 4e6


def ratio(record):
    return record["peer"] / record["ours"]


def describe(record):
    ours = f"{record['cell']}: {record['ours']:.4f} s, {record['our_bytes'] / 1e6:.0f} MB"
    if "left_out" in record:
        return f"{ours}; peer left out, {record['left_out']}"
    peer = f"peer {record['peer']:.4f} s, {record['peer_bytes'] / 1e6:.0f} MB"
    return f"{ours}; {peer}; {ratio(record):.2f}x{'' if record['same'] else '; results differ'}"


def is_large(record):
    return record["group"] == "sampler" and len(table(record["input"])[1]) >= 48_000


def grouped(records, key):
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(ratio(record))
    return groups


def print_summary(records):
    timed = [record for record in records if "peer" in record]
    print(
        "\n| Jobs | Input | Interface | Cells | Geometric mean | Least | Most |\n"
        + "|---" * 7
        + "|"
    )
    for key, ratios in grouped(timed, lambda r: (r["group"], r["input"], r["interface"])).items():
        figures = (
            f"{figure:.1f}x" for figure in (geometric_mean(ratios), min(ratios), max(ratios))
        )
        print("|", " | ".join([*key, str(len(ratios)), *figures]), "|")
    if large := grouped(filter(is_large, timed), lambda record: record["job"]):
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

    large = grouped((r for r in records if "peer" in r and is_large(r)), lambda r: r["job"])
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
