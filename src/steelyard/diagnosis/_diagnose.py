"""Running every check on a table."""

from typing import Any

from steelyard._arrays import Floats
from steelyard._folds import Screening, screen
from steelyard.diagnosis._advice import advise
from steelyard.diagnosis._classes import Census, class_findings, is_beyond_70_30
from steelyard.diagnosis._columns import column_findings, missing_shares
from steelyard.diagnosis._leaks import leak_findings
from steelyard.diagnosis._neighborhoods import neighborhood_findings, survey
from steelyard.diagnosis._repeats import repeat_findings
from steelyard.diagnosis._result import LEVELS, Diagnosis
from steelyard.exceptions import InputError
from steelyard.metrics._inputs import check_weights


def diagnose(X: Any, y: Any, *, sample_weight: Any = None, n_jobs: int | None = None) -> Diagnosis:
    """Say what is wrong with a table, and what to try.

    Looks at the balance of the classes, at each column, at repeated rows and signs of earlier
    over-sampling, and at the company that the rare rows keep. No model is fitted.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        The raw table: categories, dates, identifiers and missing values are welcome.
    y : array-like
        Each row's class.
    sample_weight : array-like, optional
        If `X` is a sample of a larger table: how many rows, 1 or more, each stands for. Class
        sizes, missing shares and neighbourhoods are then that table's.
    n_jobs : int, optional
        Threads for the neighbour searches. By default, the cores that are free.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> import polars as pl
    >>> y = [row % 10 == 0 for row in range(200)]
    >>> X = pl.DataFrame({"age": [20 + row % 47 for row in range(200)], "refunded": y})
    >>> diagnosis = diagnose(X, y)
    >>> diagnosis.classes, diagnosis.majority_accuracy
    ({False: 180, True: 20}, 0.9)
    >>> diagnosis.findings[0].code, diagnosis.findings[0].columns
    ('leaking_column', ('refunded',))
    """
    screening = screen(X, y, quick=True, sampled=sample_weight is not None, n_jobs=n_jobs)
    weights = check_weights(sample_weight, len(screening.table))
    if weights is not None and weights.min() < 1:
        raise InputError("Each row stands for at least itself, so no sample_weight can be under 1.")
    return diagnose_screening(screening, weights, n_jobs=n_jobs)


def diagnose_screening(
    screening: Screening, weights: Floats | None = None, *, n_jobs: int | None = None
) -> Diagnosis:
    """Diagnose a table that has already been screened for its folds."""
    table, labels = screening.table, screening.labels
    census = Census.of(screening, weights)
    missing = missing_shares(table, weights)
    surveys = survey(table, census, n_jobs)
    findings = [
        *class_findings(census, {code: found.company for code, found in surveys.items()}),
        *leak_findings(table, census),
        *repeat_findings(screening),
        *column_findings(screening, missing),
        *neighborhood_findings(census, surveys),
        *advise(census, [found.shares for found in surveys.values()]),
    ]
    counts = census.counts.tolist()
    most, fewest = max(counts), min(counts)
    return Diagnosis(
        rows=sum(counts),
        classes={labels.name(code): counts[code] for code in census.largest_first},
        imbalance_ratio=most / fewest,
        imbalanced=is_beyond_70_30(most, fewest),
        majority_accuracy=most / sum(counts),
        columns=dict(zip(table.names, map(str, table.kinds), strict=True)),
        missing=dict(zip(table.names, missing.tolist(), strict=True)),
        neighborhoods={labels.name(code): found.shares for code, found in surveys.items()},
        findings=tuple(sorted(findings, key=lambda finding: LEVELS.index(finding.level))),
    )
