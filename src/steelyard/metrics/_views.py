"""Displays of a table's classes: how many rows each has, and what a sampler did to them."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from steelyard._arrays import Array, Floats, Mask, Rows
from steelyard._checks import check_count
from steelyard._table import Table, as_labels, as_table
from steelyard._wording import count, percent, plain
from steelyard.exceptions import InputError
from steelyard.metrics._axes import axes, keep_text_literal
from steelyard.metrics._inputs import read_labels
from steelyard.preprocessing import TableEncoder

_FEWEST_POINTS = 200  # Thinning leaves each class at least this many.


class ClassCountsDisplay:
    """A bar for each class, the largest first. Make one with `from_labels`.

    Attributes
    ----------
    classes : list
    counts : ndarray of int
    ax_, figure_, bars_
        What `plot` drew.
    """

    def __init__(self, classes: list[Any], counts: Array) -> None:
        self.classes = classes
        self.counts = counts

    @classmethod
    def from_labels(cls, y: Any, **kwargs: Any) -> Self:
        """Count and plot a column of labels. Other arguments go to `plot`."""
        codes, classes = read_labels("y", y)
        counts = np.bincount(codes)
        order = np.argsort(-counts, kind="stable")
        return cls([classes[code] for code in order], counts[order]).plot(**kwargs)

    def plot(self, ax: Any = None, **bar_kwargs: Any) -> Self:
        """Draw the bars. `log=True` keeps very rare classes visible."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        places = -np.arange(len(self.counts))
        self.bars_ = ax.barh(places, self.counts, **bar_kwargs)
        total = np.sum(self.counts)
        ax.bar_label(self.bars_, [f"{n:,} ({percent(n / total)})" for n in self.counts], padding=3)
        ax.set_yticks(places, list(map(plain, self.classes)), parse_math=False)
        ax.set_xlabel("Rows")
        ax.spines[["top", "right"]].set_visible(False)
        ax.margins(x=0.35)
        ax.set_xlim(left=0.5 if ax.get_xscale() == "log" else 0)
        return self


class Panel(NamedTuple):
    """The rows drawn in one half of a `ResamplingDisplay`, and each class's full count."""

    points: Floats
    labels: Array
    synthetic: Mask
    counts: dict[Any, int]


class ResamplingDisplay:
    """A table before and after resampling. Make one with `from_sampler` or `from_resampled`.

    Attributes
    ----------
    before, after : Panel
        The `points` drawn, their `labels`, which are `synthetic`, and each class's full `counts`.
    axis_names : list of str
    ax_, figure_
        The two axes that `plot` drew on, and their figure.
    """

    def __init__(self, before: Panel, after: Panel, *, axis_names: list[str]) -> None:
        self.before = before
        self.after = after
        self.axis_names = axis_names

    @classmethod
    def from_sampler(cls, sampler: Any, X: Any, y: Any, **kwargs: Any) -> Self:
        """Resample with a copy of `sampler`. Other arguments go to `from_resampled`."""
        sampler = clone(sampler)
        resampled = sampler.fit_resample(X, y)
        if hasattr(sampler, "provenance_"):
            kwargs.setdefault("synthetic", sampler.provenance_.synthetic)
        return cls.from_resampled(X, y, *resampled, **kwargs)

    @classmethod
    def from_resampled(
        cls,
        X: Any,
        y: Any,
        X_resampled: Any,
        y_resampled: Any,
        *,
        synthetic: Any = None,
        columns: Any = None,
        max_points: int = 5000,
        **kwargs: Any,
    ) -> Self:
        """Plot both tables on the same two axes.

        Parameters
        ----------
        X, y, X_resampled, y_resampled
            The table and labels, before and after.
        synthetic : column of bool, optional
            The resampled rows to draw as crosses.
        columns : pair of names or positions, optional
            Two numeric columns. By default a table of two is drawn as it is, and any other
            along the first two principal components of its standardised rows.
        max_points : int
            Both panels are thinned alike to about this many points. The legend counts all rows.
        **kwargs
            Passed to `plot`.
        """
        tables = as_table(X), as_table(X_resampled)
        share = check_count("max_points", max_points) / max(map(len, tables))
        labels = as_labels(y, len(tables[0])), as_labels(y_resampled, len(tables[1]))
        rows = [_thinned(side.codes, share) for side in labels]
        shown = [as_table(table.take(own)) for table, own in zip(tables, rows, strict=True)]
        if columns is None and tables[0].shape[1] == len(tables[0].numeric) == 2:
            columns = [0, 1]
        names, points = _components(shown) if columns is None else _columns(shown, columns)
        made = np.zeros(len(tables[1]), bool) if synthetic is None else np.asarray(synthetic, bool)
        if made.shape != (len(tables[1]),):
            raise InputError("synthetic needs one entry for each resampled row.")
        marks = np.zeros(len(tables[0]), bool), made
        before, after = (
            Panel(xy, side.values[own], new[own], side.count_by_class())
            for xy, side, own, new in zip(points, labels, rows, marks, strict=True)
        )
        return cls(before, after, axis_names=names).plot(**kwargs)

    def plot(self, ax: Any = None, **scatter_kwargs: Any) -> Self:
        """Draw on a pair of axes, with the rarest class on top."""
        self.ax_ = axes(ax, panels=2)
        if np.shape(self.ax_) != (2,):
            raise InputError("ax must be a pair of axes, as from matplotlib's subplots(1, 2).")
        self.figure_ = self.ax_[0].figure
        style = {"s": 12, "alpha": 0.6} | scatter_kwargs
        self._draw(self.ax_[0], "Before", self.before, style)
        self._draw(self.ax_[1], "After", self.after, style)
        return self

    def _draw(self, ax: Any, title: str, panel: Panel, style: dict[str, Any]) -> None:
        largest_first = sorted(self.before.counts, key=lambda label: -self.before.counts[label])
        for rank, label in enumerate(largest_first):
            own, colour = panel.labels == label, {"color": f"C{rank}"}
            dots = {"edgecolors": "black", "linewidths": 0.3 * bool(rank), "zorder": 1.5 + rank}
            legend = f"{count(panel.counts.get(label, 0), 'row')}: {plain(label)}"
            real = own & ~panel.synthetic
            ax.scatter(*panel.points[real].T, label=legend, **colour | dots | style)
            if (new := own & panel.synthetic).any():
                crosses = colour | style | {"marker": "x", "alpha": 0.3, "zorder": 1 + rank}
                ax.scatter(*panel.points[new].T, label="synthetic among them", **crosses)
        across, up = map(plain, self.axis_names)
        ax.set(title=title, xlabel=across, ylabel=up)
        ax.legend(loc="upper right").set_zorder(len(largest_first) + 2)
        keep_text_literal(ax)


def _thinned(codes: Array, share: float) -> Rows:
    chances = np.maximum(share, _FEWEST_POINTS / np.bincount(codes))
    return np.flatnonzero(np.random.default_rng(0).random(len(codes)) < chances[codes])


def _columns(tables: list[Table], columns: Any) -> tuple[list[str], list[Floats]]:
    first = tables[0]
    positions = first.positions(columns)
    if len(positions) != 2 or not set(positions) <= set(first.numeric):
        raise InputError(f"columns must name two numeric columns; got {columns!r}.")
    names = [first.names[column] for column in positions]
    return (
        [name if isinstance(name, str) else f"Column {name}" for name in names],
        [np.column_stack([table.floats(column) for column in positions]) for table in tables],
    )


def _components(tables: list[Table]) -> tuple[list[str], list[Floats]]:
    from sklearn.decomposition import PCA

    encoder = TableEncoder().fit(tables[0].native)
    matrices = [encoder.encode(table.native) for table in tables]
    if matrices[0].shape[1] <= 2:
        matrices = [m.toarray() if sparse.issparse(m) else m for m in matrices]
        matrices = [np.pad(matrix, ((0, 0), (0, 1))) for matrix in matrices]
    plane = PCA(2, random_state=0).set_output(transform="default").fit(matrices[0])
    return ["Principal component 1", "Principal component 2"], list(map(plane.transform, matrices))
