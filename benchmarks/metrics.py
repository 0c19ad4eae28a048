"""The metrics beside imbalanced-learn's, and the other helpers beside scikit-learn's.

With the argument `coverage`, how often the intervals of `evaluate` hold the truth.
"""

import sys

import imblearn.metrics
import imblearn.metrics.pairwise
import numpy as np
import pandas as pd
import sklearn.metrics
from scipy.special import expit
from sklearn.model_selection import StratifiedGroupKFold

import steelyard.metrics
import steelyard.metrics.pairwise
from benchmarks._timing import race
from steelyard.model_selection import GroupedStratifiedKFold

NAMES = np.array(["genuine", "fraud"])
LABELS = {  # Each is a number of rows, a number of classes and a container.
    "1,000,000 of 2 classes": (1_000_000, 2, np.asarray),
    "1,000,000 of 10 classes, pandas": (1_000_000, 10, pd.Series),
    "1,000,000 words": (1_000_000, 2, NAMES.take),
    "100 of 2 classes": (100, 2, np.asarray),
}
METRICS = {
    "sensitivity_specificity_support": lambda m: m.sensitivity_specificity_support,
    "geometric_mean_score": lambda m: m.geometric_mean_score,
    "index-balanced G-mean": lambda m: m.make_index_balanced_accuracy()(m.geometric_mean_score),
    "macro_averaged_mean_absolute_error": lambda m: m.macro_averaged_mean_absolute_error,
    "classification_report_imbalanced": lambda m: m.classification_report_imbalanced,
}


def guesses(rows, classes):
    random = np.random.default_rng(0)
    true = np.where(random.random(rows) < 0.05, random.integers(1, classes, rows), 0)
    return true, np.where(random.random(rows) < 0.9, true, random.integers(classes, size=rows))


def speed_up(ours, theirs):
    seconds = race({"ours": ours, "theirs": theirs}, long_run=1.0)
    return f"{seconds['theirs'] / seconds['ours']:.1f}x ({1000 * seconds['ours']:.2f} ms)"


def label_metric(pick, rows, classes, container):
    pair = [container(side) for side in guesses(rows, classes)]
    ours, theirs = pick(steelyard.metrics), pick(imblearn.metrics)
    if "absolute" in ours.__name__ and pair[0].dtype.kind == "U":
        return "needs numbers"
    return speed_up(lambda: ours(*pair), lambda: theirs(*pair))


def value_difference():
    X, y = np.random.default_rng(0).integers(8, size=(2000, 10)), guesses(2000, 2)[0]
    return speed_up(
        lambda: steelyard.metrics.pairwise.ValueDifferenceMetric().fit(X, y).pairwise(X),
        lambda: imblearn.metrics.pairwise.ValueDifferenceMetric().fit(X, y).pairwise(X),
    )


def evaluation():
    y = guesses(1_000_000, 2)[0]
    scores = np.random.default_rng(1).beta(1 + 2 * y, 4)
    plain = sklearn.metrics

    def without_intervals():
        for metric in (plain.roc_auc_score, plain.average_precision_score, plain.brier_score_loss):
            metric(y, scores)
        for metric in (plain.precision_recall_fscore_support, plain.matthews_corrcoef):
            metric(y, scores >= 0.5)

    return speed_up(lambda: steelyard.metrics.evaluate(y, scores), without_intervals)


def grouped_folds():
    y, groups = guesses(100_000, 2)[0], np.random.default_rng(1).integers(10_000, size=100_000)
    return speed_up(
        lambda: list(GroupedStratifiedKFold().split(y, y, groups)),
        lambda: list(StratifiedGroupKFold().split(y, y, groups)),
    )


def coverage(rows, samples=400):
    """How often the 95% intervals of `evaluate` hold the value that a huge sample gives."""

    def evaluated(seed, rows):
        random = np.random.default_rng(seed)
        y = random.random(rows) < 0.05
        return steelyard.metrics.evaluate(y, expit(random.normal(size=rows) + 2 * y - 1.5))

    results = [evaluated(seed, rows) for seed in range(1, samples + 1)]
    *labels, roc, precision, brier = (
        np.mean([result[name].low <= real.value <= result[name].high for result in results])
        for name, real in evaluated(0, 2_000_000).scores.items()
    )
    return f"{min(labels):.0%} to {max(labels):.0%} | {roc:.0%} | {precision:.0%} | {brier:.0%}"


def main():
    if "coverage" in sys.argv:
        print("| Rare rows | Metrics of predictions | ROC AUC | Average precision | Brier |")
        print("|---|---|---|---|---|")
        for rows in (200, 400, 4000):
            print(f"| {rows // 20} | {coverage(rows)} |")
        return
    print(f"| Labels | {' | '.join(LABELS)} |\n|---{'|---' * len(LABELS)}|")
    for name, pick in METRICS.items():
        cells = [label_metric(pick, *labels) for labels in LABELS.values()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Task | Against | Speed-up |\n|---|---|---|")
    print(f"| value difference, 2,000 x 10 | imbalanced-learn | {value_difference()} |")
    print(f"| evaluate, 1,000,000 scores | scikit-learn, no intervals | {evaluation()} |")
    print(f"| folds, 100,000 rows in 10,000 groups | StratifiedGroupKFold | {grouped_folds()} |")


if __name__ == "__main__":
    main()
