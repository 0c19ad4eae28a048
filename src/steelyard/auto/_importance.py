"""Which columns matter: how much worse held-out rows are predicted when one is shuffled."""

import numpy as np

from steelyard._arrays import Array, Floats, Rows, row_spans
from steelyard._threads import map_threads
from steelyard.auto._fitting import Contest, HeldOut
from steelyard.auto._fold import Data, sample_classes
from steelyard.auto._logistic import log_loss
from steelyard.auto._model import FoldModel

_PREDICTIONS = 30_000  # The rows to predict, over all columns and classes.
_FEWEST_ROWS, _MOST_ROWS = 100, 2000
_MOST_COLUMNS = 100


def measure_importances(
    contests: list[Contest],
    data: Data,
    held: HeldOut,
    owners: Rows,
    random: np.random.Generator,
    n_jobs: int | None,
) -> Floats:
    """Return shares of the rise in log loss, with the two sides weighed alike.

    `owners` gives the input column behind each encoded one.
    """
    rises = np.zeros(owners.max() + 1)
    for contest in contests:
        y = (held.codes == contest.code).astype(np.intp)
        if not y.any():
            continue
        columns = _candidates(data, held, y, owners)
        most = np.clip(_PREDICTIONS // (len(columns) * len(contests)), _FEWEST_ROWS, _MOST_ROWS)
        chosen = sample_classes(y, int(most), random)
        masks = owners == np.append(columns, -1)[:, None]  # The last shuffles nothing.
        scores = _shuffled_scores(contest, data, held, chosen, masks, random, n_jobs)
        sides = np.bincount(y, held.weights)
        scores += contest.offset - np.log(sides[1] / sides[0])
        weights = held.weights[chosen] / np.bincount(y[chosen], held.weights[chosen])[y[chosen]]
        losses = np.array([log_loss(row, y[chosen], weights) for row in scores])
        rises[columns] += losses[:-1] - losses[-1]
    rises = np.maximum(rises, 0)
    return rises / (rises.sum() or 1)


def _candidates(data: Data, held: HeldOut, y: Rows, owners: Rows) -> Rows:
    """Every column, or in a wide table those in which the two sides differ most."""
    curves = data.features.curves
    columns = np.unique(owners[curves.sources])
    if len(columns) <= _MOST_COLUMNS:
        return columns
    sides = [curves.trace(data.encoded[held.rows[y == side][:2000]]) for side in (0, 1)]
    gaps = sum(abs(of(sides[0], axis=0) - of(sides[1], axis=0)) for of in (np.mean, np.std))
    totals = np.bincount(owners[curves.sources], gaps)[columns]
    return columns[np.argsort(-totals, kind="stable")[:_MOST_COLUMNS]]


def _shuffled_scores(
    contest: Contest,
    data: Data,
    held: HeldOut,
    chosen: Rows,
    masks: Array,
    random: np.random.Generator,
    n_jobs: int | None,
) -> Floats:
    """A row of log odds for each mask, whose cells are swapped for those of other rows."""
    encoded = data.encoded[held.rows[chosen]]
    donors = data.encoded[held.rows[random.permutation(chosen)]]
    scores, weights = np.empty((len(masks), len(chosen))), contest.weights[contest.weights > 0]

    def fill(fold: tuple[int, FoldModel]) -> None:
        own = np.flatnonzero(held.folds[chosen] == fold[0])
        for span in row_spans((len(masks), encoded[own].size), 1 << 20) if len(own) else ():
            mixed = np.vstack([np.where(mask, donors[own], encoded[own]) for mask in masks[span]])
            said = fold[1].score(mixed, data.features.curves.trace(mixed), weights)
            scores[span, own] = said.reshape(-1, len(own))

    map_threads(fill, enumerate(contest.folds), n_jobs)
    return scores
