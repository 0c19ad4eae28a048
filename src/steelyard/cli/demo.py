"""`steelyard demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

from steelyard._wording import count
from steelyard.cli._options import Force, Seed
from steelyard.cli._terminal import print_table, say, working
from steelyard.cli.compare import print_comparison
from steelyard.cli.resample import print_counts

if TYPE_CHECKING:
    import polars as pl

_REPORT = Path("steelyard-demo.html")
_TARGET = "status"
# Fewer than the default list, since a first run also compiles the kernels.
_REMEDIES = ["class-weight", "random-under", "smote", "tomek", "balanced-forest"]


def demo(seed: Seed = 0, force: Force = False) -> None:
    """Run the main job on a generated table.

    Makes up card payments of which a few are fraud, balances them with SMOTE, measures which
    remedy helps, and writes the report to steelyard-demo.html in the current folder.
    """
    from steelyard.files import atomic, check_output
    from steelyard.report import is_report

    check_output(_REPORT, force=force or is_report(_REPORT))
    frame = _payments(5000, seed)
    say("1. A table of made-up card payments", "bold")
    say(f"{count(len(frame), 'row')}, such as:")
    print_table(frame.columns, frame.drop_nulls().head(3).rows())

    say(f"\n2. Balance it: steelyard resample FILE --target {_TARGET} -o OUT", "bold")
    _resample(frame, seed)

    say(f"\n3. Does that help? steelyard compare FILE --target {_TARGET} -o report.html", "bold")
    with working("Comparing") as advance:
        from steelyard.comparison import compare

        result = compare(frame, _TARGET, remedies=_REMEDIES, random_state=seed, progress=advance)
    print_comparison(result)

    with atomic(_REPORT) as draft:
        draft.write_text(result.to_html(), encoding="utf-8")
    say(f"\nOpen {_REPORT} for the curves, a threshold slider and the diagnosis.", "bold")


def _resample(frame: "pl.DataFrame", seed: int) -> None:
    with working("Resampling"):
        from steelyard._balance import balance

        balanced = balance(frame, _TARGET, method="smote", random_state=seed)
    stages = {"Before": frame, "After": balanced}
    print_counts({name: dict(each[_TARGET].value_counts().rows()) for name, each in stages.items()})
    say("Balanced rows are for training only. Score on real ones, as the next step does.")


def _payments(rows: int, seed: int) -> "pl.DataFrame":
    """Numbers, categories, a date, gaps and an identifier, with about one fraud in twenty."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(seed)
    amount = rng.lognormal(3.5, 1.1, rows).round(2)
    hour = rng.normal(14, 5.5, rows).astype(int) % 24
    channel = rng.choice(["shop", "web", "phone"], rows, p=[0.55, 0.38, 0.07])
    abroad = rng.random(rows) < 0.12
    card_age = rng.gamma(1.5, 18, rows).astype(int)
    # Three kinds of fraud: stolen cards spent fast, small trials at night, and new accounts.
    risk = (
        0.004
        + 0.80 * (abroad & (amount > 110))
        + 0.65 * ((channel == "web") & (hour < 7) & (amount < 30))
        + 0.55 * ((channel != "shop") & (card_age < 6) & (amount > 40))
    )
    return pl.DataFrame(
        {
            "id": [f"P{row:05}" for row in range(1, rows + 1)],
            "day": np.datetime64("2025-01-01") + np.sort(rng.integers(365, size=rows)),
            "hour": hour,
            "amount": amount,
            "channel": channel,
            "abroad": abroad,
            "card_age": pl.Series(card_age).set(pl.Series(rng.random(rows) < 0.06), None),
            _TARGET: np.where(rng.random(rows) < risk, "fraud", "genuine"),
        }
    )
