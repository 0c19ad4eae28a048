"""Running every check on a table."""

from typing import Any

from steelyard._folds import Screening, screen
from steelyard.diagnosis._advice import advise
from steelyard.diagnosis._classes import Census, class_findings, is_beyond_70_30
from steelyard.diagnosis._columns import column_findings, missing_shares
from steelyard.diagnosis._leaks import leak_findings
from steelyard.diagnosis._neighborhoods import neighborhood_findings, survey
from steelyard.diagnosis._repeats import repeat_findings
from steelyard.diagnosis._result import LEVELS, Diagnosis


def diagnose(X: Any, y: Any, *, n_jobs: int | None = None) -> Diagnosis:
    """Say what is wrong with a table, and what to try.

    Looks at the balance of the classes, at each column, at repeated rows and signs of earlier
    over-sampling, and at the company that the rare rows keep. No model is fitted.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        The raw table: categories, dates, identifiers and missing values are welcome.
    y : array-like
        Each row's class.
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
    return diagnose_screening(screen(X, y, quick=True, n_jobs=n_jobs), n_jobs=n_jobs)


def diagnose_screening(screening: Screening, *, n_jobs: int | None = None) -> Diagnosis:
    """Diagnose a table that has already been screened for its folds."""
    table, labels = screening.table, screening.labels
    census = Census.of(screening)
    missing = missing_shares(table)
    surveys = survey(table, census, n_jobs)
    findings = [
        *class_findings(census, {code: found.company for code, found in surveys.items()}),
        *leak_findings(table, census),
        *repeat_findings(screening),
        *column_findings(table, missing),
        *neighborhood_findings(census, surveys),
        *advise(census, [found.shares for found in surveys.values()]),
    ]
    most, fewest = int(labels.counts.max()), int(labels.counts.min())
    return Diagnosis(
        rows=len(table),
        classes={labels.name(code): int(labels.counts[code]) for code in labels.ranks.argsort()},
        imbalance_ratio=most / fewest,
        imbalanced=is_beyond_70_30(most, fewest),
        majority_accuracy=most / len(table),
        columns=dict(zip(table.names, map(str, table.kinds), strict=True)),
        missing=dict(zip(table.names, missing.tolist(), strict=True)),
        neighborhoods={labels.name(code): found.shares for code, found in surveys.items()},
        findings=tuple(sorted(findings, key=lambda finding: LEVELS.index(finding.level))),
    )
