"""The folder job, from end to end."""

import hashlib
import math
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from PIL import Image

from steelyard._atomic import StrPath, atomic, check_output
from steelyard._checks import check_count, check_number
from steelyard.augment import _manifest
from steelyard.augment._holdout import hold_out
from steelyard.augment._manifest import Entry
from steelyard.augment._media import is_audio
from steelyard.augment._recipes import AUDIO, IMAGE, Settings, Transforms
from steelyard.augment._sheet import write_contact_sheet
from steelyard.augment._survey import Listing, Original, list_folder, read_originals
from steelyard.augment._variants import Maker
from steelyard.augment._workers import Progress, Workers, silent
from steelyard.exceptions import InputError

_COPY_BYTES = 1 << 18


class ClassCounts(NamedTuple):
    """A class's files in the output: originals to train on, new files, and originals to test on."""

    originals: int
    new: int
    held_out: int


def augment_folder(
    folder: StrPath,
    output: StrPath,
    *,
    ratio: float = 1.0,
    holdout: float | None = None,
    transforms: Transforms = None,
    strength: float = 1.0,
    snr: float | None = None,
    seed: int = 0,
    force: bool = False,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> dict[str, ClassCounts]:
    """Write a balanced copy of a folder of images or recordings: `steelyard augment`, in Python.

    The output appears whole or not at all. Skipped files are reported as `SteelyardWarning`.

    Parameters
    ----------
    folder : path
        Holds one sub-folder per class. It is only read.
    output : path
        Gets the originals, the new files, `manifest.csv` and `contact_sheet.html`.
    ratio : float, default=1.0
        Bring each class up to this share of the largest.
    holdout : float, optional
        Set this share of each class aside in `test`, and augment only `train`.
    transforms : str or list of str, optional
        See `ImageAugmenter` and `AudioAugmenter`.
    strength : float, default=1.0
        Multiplies the range of every transform. At most 3.
    snr : float, optional
        Give every new recording noise at this signal-to-noise ratio, in decibels.
    seed : int, default=0
        The same seed gives the same bytes, whatever `n_jobs` is.
    force : bool, default=False
        Replace the output of an earlier run. A folder with other files is never replaced.
    n_jobs : int, optional
        Threads. None means every core, unless the files are too small to gain from them.
    progress : callable, optional
        Given a stage's name, returns a context manager that yields `advance(done, total)`.

    Returns
    -------
    dict
        For each class, the named tuple `(originals, new, held_out)`.
    """
    _check_shares(ratio, holdout)
    check_count("The seed", seed, 0)
    output, workers = Path(output), Workers(n_jobs, progress)
    listing = list_folder(Path(folder))
    menus = [AUDIO if audio else IMAGE for audio in sorted(set(map(is_audio, listing.media)))]
    settings = Settings.checked(menus, transforms, strength, snr)
    _check_output(output, listing, force)
    with _pillow_warnings_handled(), atomic(output) as draft:
        originals = read_originals(listing, workers)
        workers = replace(workers, cells=fmean(original.cells for original in originals))
        lengths = {original.cells for original in originals if is_audio(original.path)}
        train, test = hold_out(originals, holdout, seed) if holdout else (originals, [])
        split = "train" if holdout else ""
        entries = _copy(train, draft, split, workers) + _copy(test, draft, "test", workers)
        classes = _by_class(train)
        maker = Maker(draft, split, replace(settings, keep_length=len(lengths) == 1), seed, workers)
        entries += maker.make(classes, _wanted(classes, ratio), {o.fingerprint for o in originals})
        entries.sort(key=lambda entry: (entry.split != split, entry.source.parts))
        _manifest.write_manifest(draft, entries)
        write_contact_sheet(draft, entries, workers)
        _check_existing(output, force)  # The job may have taken hours.
    tally = Counter((entry.label, entry.split, entry.synthetic) for entry in entries)
    return {
        name: ClassCounts(len(files), tally[name, split, True], tally[name, "test", False])
        for name, files in classes.items()
    }


def _check_shares(ratio: float, holdout: float | None) -> None:
    if not check_number("The ratio, a class's size over the largest's,", ratio, 0, 1):
        raise InputError("The ratio must be above 0.")
    if holdout is not None and check_number("The holdout", holdout, 0, 1) in (0, 1):
        raise InputError("The holdout must be above 0 and below 1, such as 0.2.")


def _check_output(output: Path, listing: Listing, force: bool) -> None:
    check_output(output, [listing.root, *listing.links], force=True, folder=True)
    if output.exists() and output.samefile("."):
        raise InputError("The output cannot be the current folder. Name a new folder.")
    if clash := {_manifest.MANIFEST, _manifest.CONTACT_SHEET} & set(listing.classes):
        raise InputError(f"A class cannot be called {min(clash)}. Rename its folder.")
    _check_existing(output, force)


def _check_existing(output: Path, force: bool) -> None:
    if output.exists() and os.listdir(output):  # noqa: PTH208
        _manifest.check_replaceable(output)
        check_output(output, force=force, folder=True)


@contextmanager
def _pillow_warnings_handled() -> Iterator[None]:
    """Pillow's remarks on odd metadata name no file. Filters are global, so set them just once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        yield


def _by_class(originals: Sequence[Original]) -> dict[str, list[Original]]:
    classes = defaultdict(list)
    for original in originals:
        classes[original.label].append(original)
    return classes


def _wanted(classes: Mapping[str, list[Original]], ratio: float) -> dict[str, int]:
    # `over_targets` for a ratio, without the wait for scipy that importing it brings.
    size = math.floor(round(ratio * max(map(len, classes.values())), 6))
    return {label: max(0, size - len(files)) for label, files in classes.items()}


def _copy(originals: Sequence[Original], draft: Path, split: str, workers: Workers) -> list[Entry]:
    def copy(original: Original) -> Entry:
        file, digest = split / original.name, hashlib.sha256()
        with original.path.open("rb") as source, (draft / file).open("xb") as target:
            while block := source.read(_COPY_BYTES):
                digest.update(block)
                target.write(block)
        return Entry(file, original.name, split, digest.hexdigest())

    for parent in {original.name.parent for original in originals}:
        (draft / split / parent).mkdir(parents=True, exist_ok=True)
    return workers.map("Copying", copy, originals)
