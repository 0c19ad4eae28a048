"""Scoring a node's tests, and dealing its rows out to the branches.

Columns are sorted once. A node holds its rows in the order of each column, and its branches
inherit those orders. A category is a code, so its levels are runs. Missing is infinity, so it
comes last. Information is in nats, times the weight of the rows that it describes.
"""

import math

import numpy as np

from steelyard._arrays import Array, Floats
from steelyard._jit import inlined, lean_kernel

MOST_SIDE_WEIGHT = 25.0
ROUNDING = 1e-9
GAIN, SPLIT_INFORMATION, MIDDLE = range(3)
NO_TEST, CONSTANT = -1e300, -np.inf


@lean_kernel
def score_tests(
    values: Floats,
    categorical: Array,
    codes: Array,
    weights: Floats,
    columns: Array,
    orders: Array,
    counts: Floats,
    min_cases: float,
    scores: Floats,
    room: Floats,
) -> None:
    """Fill a row of `scores` for each of `columns`. `counts` is the node's weight by class."""
    for i in range(len(columns)):
        column, order, known = values[columns[i]], orders[i], room[0]
        for code in range(len(counts)):
            known[code] = counts[code]
        stop, missing = len(order), 0.0
        while stop and column[order[stop - 1]] == np.inf:
            stop -= 1
            known[codes[order[stop]]] -= weights[order[stop]]
            missing += weights[order[stop]]
        if not stop or column[order[0]] == column[order[stop - 1]]:
            scores[i, GAIN] = CONSTANT
            continue
        if categorical[columns[i]]:
            _score_levels(column, order[:stop], codes, weights, min_cases, scores[i], room)
        else:
            _score_cuts(column, order[:stop], codes, weights, min_cases, scores[i], room)
        scores[i, GAIN] += _information(known)
        scores[i, SPLIT_INFORMATION] += _xlogx(_total(counts)) - _xlogx(missing)


@inlined
def _score_levels(
    column: Floats,
    order: Array,
    codes: Array,
    weights: Floats,
    min_cases: float,
    score: Floats,
    room: Floats,
) -> None:
    """A branch for each level, of which two must hold `min_cases`."""
    branch, left_over, spread, large = room[1], 0.0, 0.0, 0
    for i in range(_skip_first_run(column, order, codes, weights, room), len(order)):
        branch[codes[order[i]]] += weights[order[i]]
        if i + 1 == len(order) or column[order[i + 1]] != column[order[i]]:
            left_over += _information(branch)
            spread += _xlogx(_total(branch))
            large += _total(branch) >= min_cases - ROUNDING
            _clear(branch)
    score[GAIN], score[SPLIT_INFORMATION] = -left_over if large > 1 else NO_TEST, -spread


@inlined
def _score_cuts(
    column: Floats,
    order: Array,
    codes: Array,
    weights: Floats,
    min_cases: float,
    score: Floats,
    room: Floats,
) -> None:
    """The cut of most gain, less the information that it takes to say which cut that is."""
    known, left, noted, terms = room[0], room[1], room[2], room[3]
    for code in range(len(known)):
        noted[code], terms[code] = 0, _xlogx(known[code])
    start = _skip_first_run(column, order, codes, weights, room)
    total, below, best, n_cuts = _total(known), _total(left), np.inf, 0
    least = max(min_cases, min(MOST_SIDE_WEIGHT, 0.1 * total / len(known))) - ROUNDING
    for i in range(start, len(order) - 1):
        row, value, following = order[i], column[order[i]], column[order[i + 1]]
        left[codes[row]] += weights[row]
        below += weights[row]
        if value == following or min(below, total - below) < least:
            continue
        n_cuts += 1
        left_over = spread = _xlogx(below) + _xlogx(total - below)
        for code in range(len(known)):
            if left[code] != noted[code]:  # Logarithms take most of the time.
                noted[code] = left[code]
                terms[code] = _xlogx(left[code]) + _xlogx(known[code] - left[code])
            left_over -= terms[code]
        if left_over < best - ROUNDING:
            best, middle = left_over, value / 2 + following / 2
            score[SPLIT_INFORMATION] = -spread
            score[MIDDLE] = middle if value <= middle < following else value
    score[GAIN] = -best - math.log(n_cuts) if n_cuts else NO_TEST


@inlined
def _skip_first_run(
    column: Floats, order: Array, codes: Array, weights: Floats, room: Floats
) -> int:
    """Where to start reading, with the weight before that in `room[1]`.

    Most rows of a sparse column share its lowest value, and are quicker counted by subtraction.
    """
    known, skipped, start = room[0], room[1], len(order) - 1
    if column[order[0]] != column[order[3 * start // 4]]:
        _clear(skipped)
        return 0
    for code in range(len(known)):
        skipped[code] = known[code]
    while True:
        skipped[codes[order[start]]] -= weights[order[start]]
        if column[order[start]] == column[order[0]]:
            return start
        start -= 1


@inlined
def _xlogx(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@inlined
def _total(counts: Floats) -> float:
    total = 0.0
    for count in counts:
        total += count
    return total


@inlined
def _information(counts: Floats) -> float:
    information = _xlogx(_total(counts))
    for count in counts:
        information -= _xlogx(count)
    return information


@inlined
def _clear(counts: Floats) -> None:
    for code in range(len(counts)):
        counts[code] = 0


@lean_kernel
def choose_test(scores: Floats, columns: Array, categorical: Array, ordinary: Array) -> int:
    """Of the tests with at least the average gain, the one of highest gain ratio; or else -1."""
    total, count = 0.0, 0
    for i in range(len(columns)):
        # A cut that does not repay its choice is no test at all.
        floor = -ROUNDING if categorical[columns[i]] else ROUNDING
        if ordinary[columns[i]] and scores[i, GAIN] > floor:
            total, count = total + scores[i, GAIN], count + 1
    best, best_ratio = -1, 0.0
    for i in range(len(columns) if count else 0):
        if scores[i, GAIN] > max(ROUNDING, total / count * (1 - ROUNDING)):
            ratio = scores[i, GAIN] / scores[i, SPLIT_INFORMATION]
            if ratio > best_ratio * (1 + ROUNDING):
                best, best_ratio = i, ratio
    return best


@lean_kernel
def tally(
    rows: Array, starts: Array, codes: Array, weights: Floats, branch_of: Array, counts: Floats
) -> None:
    """Note the branch of each of `rows`, and add its weight to that branch's `counts`."""
    for branch in range(len(starts)):
        stop = starts[branch + 1] if branch + 1 < len(starts) else len(rows)
        for row in rows[starts[branch] : stop]:
            branch_of[row] = branch
            counts[branch, codes[row]] += weights[row]


@lean_kernel
def deal(
    orders: Array, kept: Array, branch_of: Array, starts: Array, ends: Array, out: Array
) -> None:
    """Group each of the `kept` orders by branch, with the branches beginning at `starts`."""
    for i in range(len(kept)):
        for branch in range(len(ends)):
            ends[branch] = starts[branch]
        order, dealt = orders[kept[i]], out[i]
        for at in range(len(order)):
            branch = branch_of[order[at]]
            dealt[np.uintp(ends[branch])] = order[at]
            ends[branch] += 1


@lean_kernel
def merge(
    values: Floats, columns: Array, dealt: Array, start: int, stop: int, missing: int, out: Array
) -> None:
    """Join a branch's rows, `start` to `stop`, with those from `missing` on, keeping each order."""
    for i in range(len(columns)):
        column, order, own, other = values[columns[i]], dealt[i], start, missing
        for place in range(out.shape[1]):
            if other == len(order) or (own < stop and column[order[own]] <= column[order[other]]):
                out[i, place], own = order[own], own + 1
            else:
                out[i, place], other = order[other], other + 1
