"""`compare` beside a plain loop over imbalanced-learn pipelines.

Both get the same rows, folds, models and remedies: the default ones that imbalanced-learn has.
The loop only fits and scores. `compare` also screens, diagnoses, tunes thresholds, computes
intervals and draws a learning curve.

Usage: python -m benchmarks.compare [TABLE[:ROWS] ...]
"""

import sys
from functools import partial

import numpy as np
from imblearn import combine, over_sampling, under_sampling
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import steelyard
from benchmarks._timing import load_set, race

MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "forest": RandomForestClassifier(random_state=0),
    "lightgbm": LGBMClassifier(reg_lambda=1, random_state=0, verbose=-1),
}
SAMPLERS = {
    "none": None,
    "class-weight": None,
    "random-under": under_sampling.RandomUnderSampler(random_state=0),
    "random-over": over_sampling.RandomOverSampler(random_state=0),
    "random-over:shrinkage=1": over_sampling.RandomOverSampler(shrinkage=1, random_state=0),
    "smote": over_sampling.SMOTE(random_state=0),
    "tomek": under_sampling.TomekLinks(),
    "smote-enn": combine.SMOTEENN(random_state=0),
}


def plain_loop(X, y, fold, n_jobs):
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=levels
    )
    options = {
        "scoring": ["average_precision", "roc_auc"],
        "n_jobs": n_jobs,
        "error_score": "raise",
    }
    for remedy, sampler in SAMPLERS.items():
        for model in map(clone, MODELS.values()):
            model.set_params(class_weight="balanced" if remedy == "class-weight" else None)
            if isinstance(model, LGBMClassifier) and n_jobs:
                model.set_params(n_jobs=1)  # Or each worker takes every core.
            pipeline = make_pipeline(encoder, sampler or "passthrough", model)
            cross_validate(pipeline, X, y, cv=PredefinedSplit(fold), **options)


def load(name, rows):
    """Return a table, or a random part of it, as a pandas frame."""
    X, y = load_set(name)
    kept = np.sort(np.random.default_rng(0).permutation(len(y))[:rows])
    return X[kept].to_pandas(), y[kept]


def main(tables):
    ours = partial(steelyard.compare, models=[*MODELS], remedies=[*SAMPLERS], progress=False)
    X, y = load("thyroid_sick", 1000)
    ours(X, y, folds=2)  # Load the kernels, and start the loop's workers.
    cross_validate(MODELS["lightgbm"], X.select_dtypes("number"), y, cv=2, n_jobs=-1)
    print("| Table | Rows | `compare` | Plain loop | With `n_jobs=-1` |\n|---|---|---|---|---|")
    for name, _, rows in (table.partition(":") for table in tables):
        X, y = load(name, int(rows) if rows else None)
        said = ours(X, y, models="logistic", remedies=[], learning_curve=False).predictions
        loop = partial(plain_loop, X.iloc[said.rows], y[said.rows], said.fold)
        contenders = {
            "ours": partial(ours, X, y),
            "loop": partial(loop, None),
            "all": partial(loop, -1),
        }
        own, *others = race(contenders).values()
        ratios = " | ".join(f"{each:.1f} s ({each / own:.1f}x)" for each in others)
        print(f"| {name} | {len(said.rows):,} | {own:.1f} s | {ratios} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["thyroid_sick", "bank_marketing", "covertype"])
