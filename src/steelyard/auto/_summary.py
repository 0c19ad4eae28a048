"""A fitted model, as plain data and in words."""

import math
from typing import TYPE_CHECKING, Any

from steelyard._wording import aligned, count, percent, plain

if TYPE_CHECKING:
    from steelyard.auto._classifier import AutoClassifier

_MOST_COLUMNS = 10


def report(model: "AutoClassifier") -> dict[str, Any]:
    return {
        "pos_label": model.pos_label_,
        "goal": model.goal_,
        "threshold": model.threshold_,
        "folds": model.n_folds_,
        "scores": {
            name: {key: None if math.isnan(v) else v for key, v in score._asdict().items()}
            for name, score in model.scores_.items()
        },
        "members": model.members_,
        "importances": model.importances_,
        "notices": [{"code": each.code, "message": each.message} for each in model.notices_],
    }


def summarise(model: "AutoClassifier") -> str:
    return "\n\n".join(part(model) for part in (_scores, _decision, _members, _columns))


def _scores(model: "AutoClassifier") -> str:
    two = len(model.classes_) == 2
    subject = f"for class {model.pos_label_!r}" if two else "as means over the classes"
    rows = [
        [
            name.replace("_", " "),
            f"{s.value:.3f}",
            f"{s.low:.3f} to {s.high:.3f}",
            f"{s.no_skill:.3f}",
        ]
        for name, s in model.scores_.items()
    ]
    table = aligned([["", "value", "95% interval", "no skill"], *rows])
    return f"Out-of-fold scores {plain(subject)}, from {count(model.n_folds_, 'fold')}:\n{table}"


def _decision(model: "AutoClassifier") -> str:
    if not isinstance(model.goal_, str):
        reason = "as given"
    elif model.goal_ == "cost":
        reason = "for the least expected cost"
    else:
        reason = f"chosen out of fold for {model.goal_}"
    if model.threshold_ is None:
        return f"Thresholds: one for each class, {reason}."
    return (
        f"Threshold: {model.threshold_:.4g}, {reason}. "
        f"From that probability up, the prediction is {plain(repr(model.pos_label_))}."
    )


def _members(model: "AutoClassifier") -> str:
    rows = [
        [name, f"{member['weight']:.0%}", f"{member['average_precision']:.3f}"]
        for name, member in sorted(model.members_.items(), key=lambda pair: -pair[1]["weight"])
    ]
    return aligned([["Member", "weight", "average precision alone"], *rows])


def _columns(model: "AutoClassifier") -> str:
    shares = list(model.importances_.items())[:_MOST_COLUMNS]
    rows = [[plain(name), percent(share)] for name, share in shares if share >= 0.001]
    return aligned([["Column", "importance"], *rows]) if rows else "No column was seen to matter."
