"""Two published tables, repeated with Steelyard: `python -m benchmarks.literature`."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.preprocessing import MinMaxScaler

from benchmarks._timing import load_set
from benchmarks.ensembles import print_header, print_row
from steelyard.classifiers import C45Classifier
from steelyard.over_sampling import ADASYN, SMOTE, BorderlineSMOTE, RandomOverSampler
from steelyard.pipeline import make_pipeline
from steelyard.preprocessing import TableEncoder
from steelyard.under_sampling import RandomUnderSampler

# Chawla et al. 2002, table 3: the best SMOTE amount, and the areas without it and with it.
CHAWLA = {
    "phoneme": (200, 0.862, 0.866),
    "satimage": (200, 0.890, 0.898),
    "mammography": (400, 0.926, 0.933),
}
LEVELS = (10, 15, 25, 50, 75, 100, 125, 150, 175, 200, 300, 400, 500, 600, 700, 800, 1000, 2000)
REPEATS = 5

SAMPLERS = {
    "none": "passthrough",
    "random over-sampling": RandomOverSampler(random_state=0),
    "SMOTE": SMOTE(random_state=0),
    "ADASYN": ADASYN(random_state=0),
    "Borderline": BorderlineSMOTE(random_state=0),
}
# Machine Learning for Imbalanced Data, chapter 2: average precision with each of those samplers.
PACKT = {
    "logistic regression": (LogisticRegression(max_iter=1000), (0.542, 0.616, 0.622, 0.623, 0.616)),
    "forest of depth 3": (
        RandomForestClassifier(max_depth=3, random_state=0),
        (0.776, 0.789, 0.778, 0.784, 0.786),
    ),
}


def training_sets(X, y, amount, seed):
    """The rows as they are; then, after SMOTE, with the rare class at each level of the common."""
    yield X, y
    common, rare = np.bincount(y)
    rare += rare * amount // 100
    X, y = SMOTE(sampling_strategy={1: rare}, random_state=seed).fit_resample(X, y)
    for level in LEVELS:
        kept = min(common, rare * 100 // level)
        yield RandomUnderSampler(sampling_strategy={0: kept}, random_state=seed).fit_resample(X, y)


def fold_points(X, y, train, test, amount, seed):
    for rows in training_sets(X[train], y[train], amount, seed):
        flagged = C45Classifier().fit(*rows).predict(X[test])
        yield flagged[y[test] == 0].mean(), flagged[y[test] == 1].mean()


def area(X, y, amount, seed):
    """The paper's curve starts at its leftmost point, not at the origin, and ends at (1, 1)."""
    folds = StratifiedKFold(10, shuffle=True, random_state=seed).split(X, y)
    points = np.mean([[*fold_points(X, y, *fold, amount, seed)] for fold in folds], axis=0)
    false_rates, true_rates = zip(*sorted([*points.tolist(), [1, 1]]), strict=True)
    return np.trapezoid(true_rates, false_rates)


def mean_and_deviation(values, sign=""):
    return f"{np.mean(values):{sign}.3f} ± {np.std(values, ddof=1):.3f}"


def chawla():
    print_header(
        "table", "SMOTE", "under: paper", "ours", "SMOTE: paper", "ours", "gain: paper", "ours"
    )
    for name, (amount, under, smote) in CHAWLA.items():
        frame, y = load_set(name)
        X = frame.to_numpy().astype(float)
        ours = np.array([[area(X, y, a, seed) for seed in range(REPEATS)] for a in (0, amount)])
        print_row(
            *(name, f"{amount}%"),
            *(f"{under:.3f}", mean_and_deviation(ours[0])),
            *(f"{smote:.3f}", mean_and_deviation(ours[1])),
            *(f"{smote - under:+.3f}", mean_and_deviation(ours[1] - ours[0], "+")),
        )


def packt():
    X, y = load_set("thyroid_sick")
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    print_header("model", "sampler", "book", "ours")
    for model_name, (model, published) in PACKT.items():
        for (name, sampler), theirs in zip(SAMPLERS.items(), published, strict=True):
            pipeline = make_pipeline(TableEncoder(scale=False), MinMaxScaler(), sampler, model)
            scores = cross_val_score(pipeline, X, y, cv=folds, scoring="average_precision")
            print_row(model_name, name, f"{theirs:.3f}", mean_and_deviation(scores))


if __name__ == "__main__":
    packt()
    chawla()
