"""What the displays share. matplotlib loads only when something is drawn."""

from typing import Any


def axes(ax: Any, panels: int = 1) -> Any:
    """Return the user's axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    size = None if panels == 1 else (5 * panels, 4.5)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return figure.subplots(1, panels, sharex=True, sharey=True)


def keep_text_literal(ax: Any) -> None:
    """Stop matplotlib from reading dollar signs in users' names as mathematics."""
    legend = ax.get_legend()
    for text in (ax.xaxis.label, ax.yaxis.label, *(legend.get_texts() if legend else ())):
        text.set_parse_math(False)
