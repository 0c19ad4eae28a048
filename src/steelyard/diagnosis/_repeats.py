"""Identical rows, and the traces that an over-sampler leaves."""

from collections.abc import Iterator

import numpy as np

from steelyard._folds import Screening
from steelyard._wording import count, percent
from steelyard.diagnosis._result import Finding

_INTERPOLATED = "interpolated, as by SMOTE, on the line between two others"
_CONSEQUENCE = "A random split of this table will score far too well."


def repeat_findings(screening: Screening) -> Iterator[Finding]:
    yield from _oversampling(screening)
    if doubt := screening.doubt:
        yield Finding(doubt.code, "warning", doubt.message)
    if screening.surplus:
        yield _identical(screening)
        yield from _conflicts(screening)


def _oversampling(screening: Screening) -> Iterator[Finding]:
    labels, interpolated = screening.labels, screening.interpolated
    for code, found in interpolated.counts.items():
        finding, made = "oversampled_interpolated", _INTERPOLATED
        if code in interpolated.jittered:
            finding, made = "oversampled_copies", "copies with noise added"
        elif code in interpolated.crowded:
            finding, made = "oversampled_copies", "near copies of others"
        message = (
            f"Class {labels.name(code)!r} was already over-sampled: "
            f"{'about ' * (code in interpolated.estimated)}{found:,} of its "
            f"{labels.counts[code]:,} rows are {made}. {_CONSEQUENCE}"
        )
        yield Finding(finding, "problem", message, classes=(labels.name(code),))
    for code, surplus in screening.copies.repeated.items():
        message = (
            f"Class {labels.name(code)!r} looks already over-sampled: {surplus:,} of its "
            f"{labels.counts[code]:,} rows are copies, far more than among common rows. "
            f"{_CONSEQUENCE}"
        )
        yield Finding("oversampled_copies", "problem", message, classes=(labels.name(code),))


def _identical(screening: Screening) -> Finding:
    share = percent(screening.surplus / len(screening.table))
    fact = f"Identical rows: {count(screening.surplus, 'repeat')} of earlier rows ({share})"
    fact += ", identifiers aside." if screening.identifiers else "."
    if screening.copies.natural:
        message = f"{fact} The columns are so coarse that rows repeat by nature: keep them."
        return Finding("duplicate_rows", "info", message)
    message = f"{fact} Keep each on the same side of a split as its twin."
    return Finding("duplicate_rows", "warning", message)


def _conflicts(screening: Screening) -> Iterator[Finding]:
    given = ~screening.interpolated.mask
    patterns, codes = screening.copies.patterns[given], screening.labels.codes[given]
    one_label = np.zeros(patterns.max() + 1, codes.dtype)
    one_label[patterns] = codes
    disputed = np.bincount(patterns, codes != one_label[patterns]) > 0
    if disputed.any():
        message = (
            f"Identical rows have different labels: {count(disputed[patterns].sum(), 'row')}, in "
            f"{count(disputed.sum(), 'set')}. No model can get them all right."
        )
        yield Finding(
            "conflicting_labels", "info" if screening.copies.natural else "warning", message
        )
