"""What to try first. These are rules of thumb; `compare` measures."""

from collections.abc import Iterator

from steelyard._wording import count, named
from steelyard.diagnosis._classes import FEWEST_TO_SCORE, Census, is_beyond_70_30
from steelyard.diagnosis._result import Finding, Neighborhood

_ABUNDANT = 10_000
_HANDFUL = 25


def advise(census: Census, neighborhoods: list[Neighborhood]) -> Iterator[Finding]:
    if not is_beyond_70_30(census.sizes.max(), census.sizes.min()):
        message = "The classes are even enough. Fit a model to the rows as they are."
        yield Finding("no_remedy_needed", "advice", message)
        return
    if few := tuple(census.labels.name(c) for c in census.rare if census.sizes[c] <= _HANDFUL):
        message = (
            f"There is only a handful of rows in {named('class', few)}. Try anomaly detection, "
            "which learns from the common rows alone, and collect more."
        )
        yield Finding("try_anomaly_detection", "advice", message, classes=few)
    if census.sizes[census.rare].max() >= FEWEST_TO_SCORE:
        yield _by_size(census)
        yield from _by_company([each for each in neighborhoods if each.examined >= FEWEST_TO_SCORE])
    message = "Judge by average precision, not accuracy. Run compare to measure which remedy helps."
    yield Finding("compare_remedies", "advice", message)


def _by_size(census: Census) -> Finding:
    total = census.unsampled
    rows = count(total, "row" if total == census.counts.sum() else "real row")
    if total > _ABUNDANT:
        message = f"With {rows}, common ones abound. Try under-sampling, which also fits faster."
        return Finding("try_undersampling", "advice", message)
    message = f"With {rows}, there are none to spare. Try over-sampling, such as SMOTE."
    return Finding("try_oversampling", "advice", message)


def _by_company(neighborhoods: list[Neighborhood]) -> Iterator[Finding]:
    if any(each.isolated + each.outlier >= 0.5 for each in neighborhoods):
        message = (
            "Most rare rows sit alone among other classes, where rows made between them would land "
            "too. Also try class weights or a balanced ensemble, and look for better columns."
        )
        yield Finding("try_weights", "advice", message)
    elif any(each.borderline >= 0.3 for each in neighborhoods):
        message = "Many rare rows are on a border. Try Borderline-SMOTE, or removing Tomek links."
        yield Finding("try_borderline", "advice", message)
