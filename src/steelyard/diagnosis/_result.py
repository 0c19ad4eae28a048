"""What a diagnosis found, as plain data."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

Level = Literal["problem", "warning", "info", "advice"]
LEVELS: tuple[Level, ...] = get_args(Level)


@dataclass(frozen=True)
class Finding:
    """One thing that is true of a table, or one thing to try.

    Attributes
    ----------
    code : str
        A stable name for programs to test, such as "leaking_column".
    level : "problem", "warning", "info" or "advice"
        A problem makes the usual scores wrong. A warning deserves a look.
    message : str
        The finding in words.
    columns, classes : tuple
        Those that it is about.
    """

    code: str
    level: Level
    message: str
    columns: tuple[Any, ...] = ()
    classes: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Neighborhood:
    """The shares of a class's rows, by how many of their five nearest rows are of that class.

    Attributes
    ----------
    safe, borderline, isolated, outlier : float
        The shares with four or five, two or three, one, and none.
    examined : int
        The number of rows behind the shares.
    """

    safe: float
    borderline: float
    isolated: float
    outlier: float
    examined: int


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The result of `steelyard.diagnose`. Print it, or show it in a notebook.

    Attributes
    ----------
    rows : int
    classes : dict
        Each label's number of rows, largest first.
    imbalance_ratio : float
        The largest class's rows for each row of the smallest.
    imbalanced : bool
        Whether the split between those two is beyond 70/30.
    majority_accuracy : float
        The accuracy of always predicting the largest class.
    columns : dict
        Each column's kind.
    missing : dict
        Each column's share of missing cells.
    neighborhoods : dict
        Each rare class's `Neighborhood`.
    findings : tuple of Finding
        Problems first, advice last.
    """

    rows: int
    classes: dict[Any, int]
    imbalance_ratio: float
    imbalanced: bool
    majority_accuracy: float
    columns: dict[Any, str]
    missing: dict[Any, float]
    neighborhoods: dict[Any, Neighborhood]
    findings: tuple[Finding, ...]

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for `json.dumps`. Labels and column names become text."""
        plain = asdict(self)
        for field in ("classes", "columns", "missing", "neighborhoods"):
            plain[field] = {str(name): value for name, value in plain[field].items()}
        plain["findings"] = [
            finding | {field: list(map(str, finding[field])) for field in ("columns", "classes")}
            for finding in plain["findings"]
        ]
        return plain

    def __repr__(self) -> str:
        return "\n".join(f"{each.level.capitalize()}: {each.message}" for each in self.findings)

    def _repr_html_(self) -> str:
        from steelyard.report import render_diagnosis

        return render_diagnosis(self)
