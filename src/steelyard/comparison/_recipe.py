"""The best strategy as a model to keep, and the Python lines that rebuild it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from steelyard._arrays import Floats
from steelyard._folds import screen
from steelyard._table import take_rows
from steelyard.classifiers import ThresholdClassifier
from steelyard.comparison._decisions import Goal, Thresholds, margin_at, tune, untuned
from steelyard.comparison._scoring import Scored
from steelyard.comparison._source import Source
from steelyard.comparison._strategy import Strategy
from steelyard.comparison._study import Study
from steelyard.exceptions import InputError
from steelyard.metrics._costs import correct_probabilities
from steelyard.pipeline import Pipeline
from steelyard.preprocessing import DropColumns, TableEncoder


def real_rows(X: Any, y: Any, *aligned: Any) -> tuple[Any, ...]:
    """Return `X`, `y` and anything aligned with them, without the rows an over-sampler made.

    These are the rows that `compare` trains on and scores.
    """
    rows = screen(X, y).rows
    return tuple(take_rows(each, rows) for each in (X, y, *aligned))


@dataclass(frozen=True, eq=False)
class Recipe:
    """An unfitted model and what to fit it on. It holds no fold, so a result stays small."""

    model: Any
    X: Any
    y: Any
    rows: Any
    options: dict[str, Any]  # For `fit`, with an entry for each input row.
    code: str

    def __call__(self) -> Any:
        options = {name: values[self.rows] for name, values in self.options.items()}
        return clone(self.model).fit(take_rows(self.X, self.rows), self.y[self.rows], **options)


def write_recipe(study: Study, best: Scored, encoder: TableEncoder, goal: Goal) -> Recipe:
    strategy, labels, rows = best.strategy, study.labels, study.folds.screening.rows
    options: dict[str, tuple[Any, str]] = {}  # For `fit`, each with its expression.
    if strategy.takes_weights and (weights := _weights(study, best)) is not None:
        options["sample_weight"] = weights
    if not strategy.self_contained:
        pipeline = _pipeline(study, strategy, encoder)
        model = _retuning(study, pipeline, goal) or _with_threshold(study, best, pipeline, goal)
        if study.grouped and isinstance(getattr(model, "threshold", None), str):
            options["groups"] = study.folds.units, "groups"
    else:
        columns = {"groups": study.folds.units if study.grouped else None, "time": study.folds.time}
        options |= {name: (values, name) for name, values in columns.items() if values is not None}
        bare = set(study.left_out) <= set(study.folds.screening.identifiers)  # So it can be saved.
        model = strategy.estimator if bare else _pipeline(study, strategy, encoder)
    prefix = "model__" if hasattr(model, "steps") else ""
    values = {prefix + name: value for name, (value, _) in options.items()}
    expressions = {prefix + name: expression for name, (_, expression) in options.items()}
    code = _code(model, expressions, screened=len(rows) < len(labels))
    return Recipe(model, study.folds.table.native, labels.values, rows, values, code)


def _code(model: Any, options: dict[str, str], screened: bool) -> str:
    source = Source()
    arguments = "".join(f", {name}={expression}" for name, expression in options.items())
    lines = [f"model = {source.write(model, len('model = '))}", f"model.fit(X, y{arguments})"]
    if screened:
        used = " ".join(options.values())
        names = ", ".join(
            ["X", "y", *(n for n in ("sample_weight", "groups", "time") if n in used)]
        )
        lines.insert(0, f"{names} = {source.name(real_rows)}({names})")
    numpy = ["import numpy as np"] if "np." in arguments else []
    return "\n".join([*numpy, *source.imports(), "", *lines, ""])


def _pipeline(study: Study, strategy: Strategy, encoder: TableEncoder) -> Any:
    steps = [] if strategy.sampler is None else [("sample", strategy.sampler)]
    if not strategy.encodes_itself:
        steps.insert(len(steps) if strategy.samples_raw_table else 0, ("encode", encoder))
    if study.left_out:
        steps.insert(0, ("drop", DropColumns(study.left_out)))
    return Pipeline([*steps, ("model", strategy.estimator)])


def _retuning(study: Study, pipeline: Any, goal: Goal) -> Any:
    """A sample's threshold does not suit a model of the whole table, which tunes its own.

    Its folds are not forward-only, and know no costs of many classes: those keep the sample's.
    """
    many = study.n_classes > 2
    if not study.sampled or study.folds.time is not None or (many and goal.costs is not None):
        return None
    rare = None if many else study.labels.name(study.rare)
    return ThresholdClassifier(pipeline, goal.name, costs=goal.costs, pos_label=rare, cv=3)


def _with_threshold(study: Study, best: Scored, pipeline: Any, goal: Goal) -> Any:
    thresholds, name = _final_thresholds(study, best, goal), study.labels.name
    margins_only = not hasattr(best.strategy.estimator, "predict_proba")
    if study.n_classes == 2:
        threshold = margin_at(thresholds[study.rare]) if margins_only else thresholds[study.rare]
        return ThresholdClassifier(pipeline, threshold, pos_label=name(study.rare))
    by_label = {name(code): threshold for code, threshold in thresholds.items()}
    return pipeline if margins_only else ThresholdClassifier(pipeline, by_label)


def _final_thresholds(study: Study, best: Scored, goal: Goal) -> Thresholds:
    """Tune on every out-of-fold prediction: nothing is scored after this."""
    codes, weights = study.labels.codes[study.tested], study.weights[study.tested]
    probabilities, strategy, given = best.probabilities, best.strategy, study.given_weights
    if given is not None and not (strategy.sets_shares or strategy.takes_weights):
        # The predictions were corrected for weights that the refitted model will know nothing of.
        shares = (np.bincount(study.labels.codes, each, study.n_classes) for each in (given, None))
        probabilities = correct_probabilities(probabilities, *shares)
    try:
        return tune(probabilities, codes, weights, study.rare, goal)
    except InputError:  # The goal is out of reach, as the strategy's row says.
        return untuned(study.n_classes, study.rare)


def _weights(study: Study, best: Scored) -> tuple[Floats, str] | None:
    codes, rows, given = study.labels.codes, study.folds.screening.rows, study.given_weights
    weights = np.ones(len(codes)) if given is None else given
    if best.strategy.row_weights(weights[rows], codes[rows]) is None:
        return None
    factors = best.strategy.class_factors(weights[rows], codes[rows])
    terms = [] if given is None else ["np.asarray(sample_weight)"]
    if not best.strategy.sets_shares:
        terms += [repr(float(factors[0]))] if factors[0] != 1 else []
    else:
        by_label = {study.labels.name(code): each for code, each in enumerate(factors.tolist())}
        terms.append(f"np.vectorize({by_label}.get)(y)")
    return weights * factors[codes], " * ".join(terms)
