"""`steelyard augment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from steelyard.cli._options import Force, Output, Seed
from steelyard.cli._terminal import plain, print_table, say, working


def augment(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="One sub-folder of images or recordings per class.")
    ],
    output: Output,
    ratio: Annotated[
        float, Option(metavar="R", help="Bring each class up to this share of the largest.")
    ] = 1.0,
    holdout: Annotated[
        float | None,
        Option(metavar="SHARE", help="Set this share aside in test/, and augment only train/."),
    ] = None,
    transforms: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="Separated by commas. Images: rotation, shift, scale, crop, brightness, contrast, "
            "colour, noise, flip, vertical_flip. Recordings: speed, pitch, shift, gain, noise. "
            "'default' is all but the flips, so 'default,flip' adds mirror images.",
        ),
    ] = None,
    strength: Annotated[
        float, Option(metavar="S", help="Multiplies the range of every transform. At most 3.")
    ] = 1.0,
    snr: Annotated[
        float | None,
        Option(metavar="DB", help="Give every new recording noise at this signal-to-noise ratio."),
    ] = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Threads. By default, every core that helps.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a balanced copy of a folder of images or recordings.

    The originals are copied byte for byte, and the rare classes get new, transformed files. Reads
    PNG, JPEG, WebP, TIFF and BMP of up to 64 million pixels, and WAV, FLAC and OGG of up to 60
    million samples. --force replaces only the unchanged output of an earlier run.
    """
    from steelyard._wording import count
    from steelyard.augment import augment_folder
    from steelyard.augment._manifest import CONTACT_SHEET, MANIFEST

    classes = augment_folder(
        folder,
        output,
        ratio=ratio,
        holdout=holdout,
        transforms=",".join(transforms) if transforms else None,
        strength=strength,
        snr=snr,
        seed=seed,
        force=force,
        n_jobs=workers,
        progress=working,
    )
    header = ["Class", "Originals", "New", *(["Train", "Test"] if holdout else ["Total"])]
    rows = [
        [name, *(f"{number:,}" for number in (kept, new, kept + new, held))][: len(header)]
        for name, (kept, new, held) in classes.items()
    ]
    print_table(header, rows)
    made = count(sum(counts.new for counts in classes.values()), "new file")
    say(f"\nWrote {plain(output)} with {made}. See {CONTACT_SHEET} and {MANIFEST} there.")
