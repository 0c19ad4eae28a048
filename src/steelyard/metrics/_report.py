"""The imbalanced classification report."""

from typing import Any

import numpy as np

from steelyard._checks import check_count, check_number
from steelyard._wording import plain
from steelyard.exceptions import InputError
from steelyard.metrics._classification import defined
from steelyard.metrics._confusion import Confusion
from steelyard.metrics._ranking import ratio

_TOTAL = "avg / total"


def classification_report_imbalanced(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    alpha: float = 0.1,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Tabulate each class's scores, and their means weighted by support.

    The columns are precision, recall, specificity, F1, G-mean, index-balanced accuracy of the
    G-mean, and support.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight
        As in `sensitivity_specificity_support`.
    target_names : list of str, optional
        A name to show for each label.
    digits : int
        Decimals in the text.
    alpha : float
        As in `make_index_balanced_accuracy`.
    output_dict : bool
        Return a dict, which JSON can hold, instead of text.
    zero_division : "warn", 0 or 1
        The precision, recall or F1 of a class with no rows to count. "warn" is 0, with a warning.

    Examples
    --------
    >>> report = classification_report_imbalanced(list("aab"), list("abb"), output_dict=True)
    >>> report["b"]["pre"], report["b"]["rec"], report["total_support"]
    (0.5, 1.0, 3)
    """
    check_count("digits", digits, 0)
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    places = confusion.places(labels)
    if target_names is None:
        target_names = confusion.classes if labels is None else labels
    names = [str(name) for name in target_names]
    if len(names) != len(places):
        raise InputError(
            f"target_names has {len(names)} names for {len(places)} classes. If a class is absent "
            "from these rows, list them all in labels."
        )
    scores = _scores(confusion, places, check_number("alpha", alpha, -np.inf), zero_division)
    support = confusion.outcomes.actual[places]
    rows = [
        {key: column[place].item() for key, column in (scores | {"sup": support}).items()}
        for place in range(len(places))
    ]
    means = {
        key: float(ratio(column @ support, support.sum(), 0)) for key, column in scores.items()
    }
    total = support.sum().item()
    if output_dict:
        summary = {f"avg_{key}": mean for key, mean in means.items()} | {"total_support": total}
        return dict(zip(names, rows, strict=True)) | summary
    return _text([*map(plain, names), _TOTAL], [*rows, means | {"sup": total}], digits)


def _scores(
    confusion: Confusion, places: list[int], alpha: float, zero_division: str | float
) -> dict[str, Any]:
    outcomes, warn = confusion.outcomes, zero_division == "warn"
    fill = 0 if warn else check_number("zero_division, unless it is 'warn',", zero_division, 0, 1)
    recall = outcomes.recall[places]
    specificity = defined("Specificity", outcomes.specificity[places], warn=warn)
    gmean = np.nan_to_num(outcomes.gmean[places])
    return {
        "pre": defined("Precision", outcomes.precision[places], fill, warn=warn),
        "rec": defined("Recall", recall, fill, warn=warn),
        "spe": specificity,
        "f1": defined("F-score", outcomes.f1[places], fill, warn=warn),
        "geo": gmean,
        "iba": (1 + alpha * (np.nan_to_num(recall) - specificity)) * gmean**2,
    }


def _text(names: list[str], rows: list[dict[str, Any]], digits: int) -> str:
    width = max(digits, *map(len, names))

    def line(name: str, cells: Any) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    *classes, total = (
        line(name, [round(v, digits) if k == "sup" else f"{v:.{digits}f}" for k, v in row.items()])
        for name, row in zip(names, rows, strict=True)
    )
    return "\n".join([line("", rows[0]), "".join(classes), total])
