import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelyard.exceptions import InputError
from steelyard.metrics._costs import cheapest, check_costs, correct_probabilities, cost_threshold
from steelyard.metrics._thresholds import choose_threshold

COSTS = np.array([[0.0, 1.0], [5.0, 0.5]])


def merit(goal, truth, flagged, weights):
    """Say how good a decision is, from the definitions; higher is better."""
    tn, fp, fn, tp = np.bincount(2 * truth + flagged, weights, 4)
    recall, precision = tp / (tp + fn), tp / max(tp + fp, 1e-300)
    return {
        "f1": 2 * tp / (2 * tp + fp + fn),
        "f2": 5 * tp / (5 * tp + fp + 4 * fn),
        "gmean": np.sqrt(recall * tn / (tn + fp)),
        "cost": -(fp + 5 * fn + 0.5 * tp),
        "recall=0.6": precision if recall >= 0.6 and tn + fn else -1,
        "precision=0.4": recall if precision >= 0.4 else -1,
        "alerts=0.3": tp + fp if tp + fp <= 0.3 * weights.sum() else -1,
    }[goal]


@pytest.mark.parametrize(
    "goal", ["f1", "f2", "gmean", "cost", "recall=0.6", "precision=0.4", "alerts=0.3"]
)
@given(seed=st.integers(0, 999))
def test_no_other_threshold_serves_the_goal_better(goal, seed):
    random = np.random.default_rng(seed)
    truth = np.arange(60) < 15
    scores, weights = (random.normal(size=60) + 2 * truth).round(1), random.random(60)
    threshold = choose_threshold(truth, scores, goal, weights=weights, costs=COSTS)
    best = max(merit(goal, truth, scores >= cut, weights) for cut in [*scores, np.inf])
    assert merit(goal, truth, scores >= threshold, weights) == pytest.approx(best)


def test_the_positive_class_may_come_first():
    codes, scores = np.array([1, 1, 0, 1, 0]), np.arange(5.0)
    costs = check_costs({0: 5}, [0, 1])
    assert choose_threshold(codes, scores, "cost", positive=0, costs=costs) == 1.5


def test_a_threshold_separates_adjacent_float32_scores():
    scores = np.array([1, np.nextafter(np.float32(1), 2)], dtype=np.float32)
    assert (scores >= choose_threshold([0, 1], scores)).tolist() == [False, True]


def test_nothing_is_flagged_when_that_is_cheapest():
    assert choose_threshold([1, 0], [0.2, 0.9], "cost", costs=check_costs({0: 9}, [0, 1])) > 0.9


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("recall=1.2", "cannot be met: recall is a share"),
        ("recall=0.9", "without flagging every row.*reach 0.5"),
        ("precision=0.9", "best that any threshold gives.* 0.5"),
        ("alerts=0.1", "0.5 of them have the highest score"),
        ("alerts=50", "alerts=0.005"),
        ("f0", "beta"),
        ("cost", "needs two classes and their costs"),
        ("accuracy", "must be 'f1'"),
        (0.5, "must be 'f1'"),
    ],
)
def test_goals_that_cannot_be_met_say_why(goal, message):
    with pytest.raises(InputError, match=message):
        choose_threshold([0, 1, 0, 1], [0, 0, 1, 1], goal)


def test_a_miss_costing_five_puts_the_threshold_at_one_sixth():
    costs = check_costs([[0, 1], [5, 0]], [0, 1])
    assert cost_threshold(costs) == pytest.approx(1 / 6)
    p = np.array([1 / 6 - 1e-6, 1 / 6 + 1e-6])
    assert cheapest(np.c_[1 - p, p], costs).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([1, 5], r"2 x 2 matrix.*shape \(2,\)"),
        (np.ones((3, 3)), r"shape \(3, 3\)"),
        ([[0, 1], [5]], "2 x 2 matrix"),
        ([[0, -1], [5, 0]], "not negative"),
        ([[0, np.nan], [5, 0]], "finite"),
        ({"b": -2}, "cost of 'b'"),
        ({"c": 2}, "names 'c'"),
        ([[1, 0], [0, 5]], "cheaper than the right answer"),
        ([[0, 0], [0, 0]], "no mistake dearer"),
    ],
)
def test_bad_costs_are_named(costs, message):
    with pytest.raises(InputError, match=message):
        check_costs(costs, ["a", "b"])


@given(st.floats(0, 1), st.floats(0.01, 1))
def test_correction_after_keeping_a_share_of_the_majority(p, b):
    corrected = correct_probabilities([[1 - p, p]], trained=[900 * b, 100], real=[900, 100])
    assert corrected[0, 1] == pytest.approx(b * p / (b * p - p + 1))
