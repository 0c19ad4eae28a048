"""What strategies are ranked by: a score on each fold, whole and without each of its blocks."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from steelyard._arrays import Array, Floats, Rows
from steelyard.comparison._decisions import decide, untuned
from steelyard.comparison._intervals import Blocks
from steelyard.comparison._study import Study
from steelyard.exceptions import InputError
from steelyard.metrics._confusion import Outcomes
from steelyard.metrics._ranking import (
    Area,
    Ranking,
    mean_of_defined,
    precision_area,
    ratio,
    roc_area,
)


@dataclass(eq=False)
class Answers:
    """What one strategy said of one test fold."""

    study: Study
    fold: int
    probabilities: Floats
    decisions: Rows

    @classmethod
    def untuned(cls, study: Study, fold: int, probabilities: Floats) -> Self:
        return cls(
            study, fold, probabilities, decide(probabilities, untuned(study.n_classes, study.rare))
        )

    @property
    def rows(self) -> Rows:
        return self.study.folds.splits[self.fold][1]

    @property
    def truth(self) -> Rows:
        return self.study.labels.codes[self.rows]

    @property
    def blocks(self) -> Blocks:
        return self.study.blocks[self.fold]

    @cached_property
    def ranking(self) -> Ranking:
        if self.study.n_classes == 2:
            return Ranking(self.truth == self.study.rare, self.probabilities[:, self.study.rare])
        return Ranking(self.truth, self.probabilities)

    def area(self, area: Area) -> Floats:
        totals = [self.blocks.totals(each.cells, 2 * each.levels) for each in self.ranking.ladders]
        return mean_of_defined([area(each[0::2], each[1::2]) for each in totals])

    @property
    def confusion(self) -> Floats:
        """True class by predicted class by selection of blocks."""
        size = self.study.n_classes
        return self.blocks.totals(self.truth * size + self.decisions, size**2).reshape(
            size, size, -1
        )


class Rates(NamedTuple):
    """For the rare class of two, or the mean over the classes that have rows."""

    precision: Floats
    recall: Floats
    f1: Floats
    kappa: Floats
    gmean: Floats


def rates(confusion: Floats, rare: int) -> Rates:
    """Read a confusion matrix, or a stack of them along a third axis."""
    each = Outcomes(
        np.einsum("ii...->i...", confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    )
    present = each.actual > 0

    def summary(by_class: Floats) -> Floats:
        by_class = np.where(present, np.nan_to_num(by_class), np.nan)
        return by_class[rare] if len(confusion) == 2 else mean_of_defined(by_class)

    gmean = np.nanprod(each.recall, axis=0) ** ratio(1, present.sum(axis=0))
    return Rates(summary(each.precision), summary(each.recall), summary(each.f1), each.kappa, gmean)


class Metric(NamedTuple):
    name: str
    score: Callable[[Answers], Floats]
    greater_is_better: bool = True
    goal: str = "f1"  # The threshold that suits it.
    ranks: bool = False  # Whether it is known to ignore the threshold.


def _rate(name: str, answers: Answers) -> Floats:
    return getattr(rates(answers.confusion, answers.study.rare), name)


AVERAGE_PRECISION = Metric(
    "average precision", partial(Answers.area, area=precision_area), ranks=True
)
ROC_AUC = Metric("ROC AUC", partial(Answers.area, area=roc_area), ranks=True)
_OWN = {
    "average_precision": AVERAGE_PRECISION,
    "roc_auc": ROC_AUC,
    "f1": Metric("F1", partial(_rate, "f1")),
    "kappa": Metric("kappa", partial(_rate, "kappa")),
    "gmean": Metric("G-mean", partial(_rate, "gmean"), goal="gmean"),
    "precision": Metric("precision", partial(_rate, "precision")),
    "recall": Metric("recall", partial(_rate, "recall")),
}
_MISLEADING = {"accuracy", "accuracy_score", "f1_micro", "precision_micro", "recall_micro"}


def choose_metric(metric: Any, costs: Floats | None, study: Study) -> Metric:
    if metric is None:
        metric = "average_precision" if costs is None else "cost"
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric))
    if name in _MISLEADING:
        raise InputError(
            f"{name} rewards ignoring the rare class, so it cannot rank remedies. Use "
            "average_precision, f1, kappa or balanced_accuracy, or give costs."
        )
    if metric == "cost":
        if costs is None:
            raise InputError("Ranking by cost needs costs, such as costs={'fraud': 5}.")
        return Metric("cost per row", partial(_cost, costs), False, "cost")
    if isinstance(metric, str) and metric in _OWN:
        own = _OWN[metric]
        macro = study.n_classes > 2 and metric not in ("kappa", "gmean")
        return own._replace(name=f"macro {own.name}") if macro else own
    if not callable(metric) and metric not in get_scorer_names():
        raise InputError(
            f"There is no metric {metric!r}. Use {', '.join(_OWN)} or cost, the name of a "
            "scikit-learn scorer, or a function."
        )
    return _checked(
        _foreign(name, get_scorer(metric) if isinstance(metric, str) else metric), study
    )


def _cost(costs: Floats, answers: Answers) -> Floats:
    confusion = answers.confusion
    return ratio(np.tensordot(costs, confusion), confusion.sum(axis=(0, 1)))


class _Replay(ClassifierMixin, BaseEstimator):
    """Gives a scikit-learn scorer the stored answers. Its X is a mask of the rows."""

    def __init__(self, answers: Answers) -> None:
        study, self.answers = answers.study, answers
        self.classes_ = study.labels.classes
        self._place = np.arange(study.n_classes)
        if study.n_classes == 2:  # Scorers take 1 for the class of interest.
            self.classes_, self._place = self._place, np.array([1 - study.rare, study.rare])

    def name(self, codes: Rows) -> Array:
        return self.classes_[self._place[codes]]

    def predict(self, X: Array) -> Array:
        return self.name(self.answers.decisions[X])

    def predict_proba(self, X: Array) -> Floats:
        return self.answers.probabilities[X][:, self._place]


def _foreign(name: str, function: Any) -> Metric:
    """Wrap a scorer, or a function whose arguments are named as in `sklearn.metrics`."""
    arguments = [*inspect.signature(function).parameters, "", ""]
    is_scorer = arguments[0] == "estimator" or arguments[1] == "X"
    wants_labels = arguments[1] in ("y_pred", "y2") and "log_loss" not in name

    def score(answers: Answers) -> list[float]:
        replay, weights = _Replay(answers), answers.study.weights[answers.rows]
        truth, scores = replay.name(answers.truth), []
        for kept in answers.blocks.masks():
            options = {"sample_weight": weights[kept]} if np.ptp(weights) else {}
            if len(np.unique(answers.truth[kept])) < len(answers.study.folds.scored):
                scores.append(np.nan)
            elif is_scorer:
                scores.append(function(replay, kept, truth[kept], **options))
            else:
                said = replay.predict(kept) if wants_labels else replay.predict_proba(kept)
                said = said[:, 1] if said.shape[1:] == (2,) else said
                scores.append(function(truth[kept], said, **options))
        return scores

    def quietly(answers: Answers) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # Such as precision with nothing flagged.
            return np.array(score(answers), float)

    is_loss = not is_scorer and name.endswith(("loss", "error", "cost"))
    goal = "gmean" if name.startswith(("balanced_accuracy", "geometric_mean")) else "f1"
    return Metric(name.replace("_", " "), quietly, not is_loss, goal)


def _checked(metric: Metric, study: Study) -> Metric:
    """Try a metric on made-up answers, so that it fails before the fits and not after."""
    rows = len(study.folds.splits[0][1])
    probabilities = np.random.default_rng(0).dirichlet(np.ones(study.n_classes), rows)
    try:
        metric.score(Answers.untuned(study, 0, probabilities))
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The metric {metric.name!r} cannot score this table: {error}") from error
    return metric
