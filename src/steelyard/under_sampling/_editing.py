"""Wilson's editing: finding the points whose neighbours vote against them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from steelyard._arrays import Mask, Rows, row_spans
from steelyard.neighbors import TOLERANCE, Crowd

_WORTH_A_SHORTCUT = 2000
_FEW_ENEMIES = 0.25


class Verdicts(NamedTuple):
    """Which points must go. A point's verdict stands for as long as its `witnesses` stay."""

    points: Rows
    go: Mask
    witnesses: Rows


def judge(crowd: Crowd, asking: Rows, k: int, kind: str) -> Iterator[Verdicts]:
    """Under "all", a point goes if other classes hold half a vote; under "mode", if one wins."""
    sizes = np.bincount(crowd.classes[crowd.points()])
    largest = int(sizes.argmax())
    common = crowd.classes[asking] == largest
    if (
        sizes.sum() - sizes[largest] < _FEW_ENEMIES * sizes[largest]
        and common.sum() > _WORTH_A_SHORTCUT
        and crowd.search.estimator is None
    ):
        quick, unsettled = _by_nearest_enemy(crowd, asking[common], largest, k, kind)
        yield quick
        asking = np.r_[asking[~common], unsettled]
    yield from _by_vote(crowd, asking, k, kind)


def condemned(verdicts: Iterable[Verdicts]) -> Rows:
    return np.concatenate([np.empty(0, np.intp), *(each.points[each.go] for each in verdicts)])


def _by_vote(crowd: Crowd, asking: Rows, k: int, kind: str) -> Iterator[Verdicts]:
    for ballots in crowd.ballots(asking, k):
        points = asking[ballots.places]
        if kind == "all":
            go = crowd.votes_against(asking, ballots) >= 0.5 - TOLERANCE
        else:
            go = crowd.outvoted(asking, ballots)
        yield Verdicts(points, go, np.where(ballots.votes > 0, ballots.voters, points[:, None]))


def _by_nearest_enemy(
    crowd: Crowd, asking: Rows, code: int, k: int, kind: str
) -> tuple[Verdicts, Rows]:
    """Settle most points by asking less: are enough rows of their class nearer than any enemy?

    Any such rows will do, so the search stops early. Also returns the points that need a vote.
    """
    enough = k if kind == "all" else k // 2 + 1
    own, enemies = crowd.points(code), np.flatnonzero((crowd.copies > 0) & (crowd.classes != code))
    radii = crowd.search.among(enemies).nearest(asking, 1)[0]
    squared, found = crowd.search.among(own).within(asking, enough + 1, radii[:, 0])
    stay, go = np.empty((2, len(asking)), bool)
    for span in row_spans(found.shape):
        rows = crowd.copies[found[span]] - (found[span] == asking[span, None])
        inside, reached = squared[span] < radii[span], squared[span] <= radii[span]
        stay[span] = np.einsum("ij,ij->i", rows, inside) >= enough
        go[span] = (np.einsum("ij,ij->i", rows, reached) < k) & (kind == "all")
        found[span] = np.where(inside, found[span], asking[span, None])
    del squared
    settled = stay | go
    return Verdicts(asking[settled], go[settled], found[settled]), asking[~settled]
