"""What an input folder holds: its classes, its readable files, and what is left out."""

import os
import warnings
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from steelyard._wording import count, listed, named
from steelyard.augment._media import AUDIO_SUFFIXES, IMAGE_SUFFIXES, is_audio, open_media
from steelyard.augment._workers import Workers
from steelyard.exceptions import InputError, SteelyardWarning

_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir", "__pycache__")
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True)
class Original:
    """A file that could be decoded. `name` is its path within the input folder."""

    path: Path
    name: PurePosixPath
    fingerprint: str
    cells: int

    @property
    def label(self) -> str:
        return self.name.parts[0]


@dataclass
class Listing:
    """The contents of `root`, by name alone. `links` may lead outside it."""

    root: Path
    classes: list[str] = field(default_factory=list)
    media: list[Path] = field(default_factory=list)
    links: list[Path] = field(default_factory=list)
    hidden: int = 0
    stray: list[str] = field(default_factory=list)
    loose: int = 0

    def add_folder(self, folder: Path, ancestors: frozenset[str] = frozenset()) -> None:
        if (real := os.path.realpath(folder)) in ancestors:
            return  # A link back to a folder above.
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            path = folder / entry.name
            if entry.name.startswith(_HIDDEN_PREFIXES):
                self.hidden += 1
                continue
            if entry.is_symlink():
                self.links.append(path)
            if os.path.isdir(path):  # noqa: PTH112
                self.classes += [] if ancestors else [entry.name]
                self.add_folder(path, ancestors | {real})
            elif path.suffix.lower() not in IMAGE_SUFFIXES | AUDIO_SUFFIXES:
                self.stray.append(path.suffix.lower() or path.name)
            elif ancestors:
                self.media.append(path)
            else:
                self.loose += 1


def list_folder(root: Path) -> Listing:
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"{root} {problem}. Give a folder that has one sub-folder per class.")
    listing = Listing(root)
    listing.add_folder(root)
    _warn_of_skipped(listing)
    _check_layout(listing)
    if any(map(is_audio, listing.media)) and not find_spec("soundfile"):
        raise InputError("Recordings need soundfile. In Steelyard's clone: pip install '.[audio]'")
    return listing


def read_originals(listing: Listing, workers: Workers) -> list[Original]:
    """Decode every file once, and name those that fail."""

    def inspect(path: Path) -> Original | str:
        name = PurePosixPath(*path.parts[len(listing.root.parts) :])
        try:
            if not path.is_file():
                raise InputError("it is a broken link, or not an ordinary file")
            media = open_media(path)
        except MemoryError:
            raise
        except Exception as error:  # Decoders meet damage with errors of almost any type.
            return f"Skipped {name}: {cause(error)}."
        return Original(path, name, media.fingerprint, media.cells)

    first = inspect(listing.media[0])
    if isinstance(first, Original):
        workers = replace(workers, cells=first.cells)
    results = [first, *workers.map("Reading", inspect, listing.media[1:])]
    for problem in results:
        if isinstance(problem, str):
            warn(problem)
    originals = [result for result in results if isinstance(result, Original)]
    labels = {original.label for original in originals}
    _check_classes(listing.root, labels)
    if empty := [name for name in listing.classes if name not in labels]:
        warn(f"Left out {named('folder', empty)}, with no readable image or recording.")
    return originals


def warn(message: str) -> None:
    warnings.warn(message, SteelyardWarning, stacklevel=3)


def cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(". ")


def _warn_of_skipped(listing: Listing) -> None:
    stray, kinds = len(listing.stray), listed(sorted(set(listing.stray)) or [""])
    skipped = {
        count(listing.hidden, "hidden file"): listing.hidden,
        f"{count(stray, 'file')} of another type ({kinds})": stray,
        f"{count(listing.loose, 'file')} outside any class folder": listing.loose,
    }
    if any(skipped.values()):
        warn(f"Skipped {listed(phrase for phrase, number in skipped.items() if number)}.")


def _check_layout(listing: Listing) -> None:
    names = [path.parts[len(listing.root.parts) :] for path in listing.media]
    labels = {parts[0] for parts in names}
    _check_classes(listing.root, labels)
    if {label.lower() for label in labels} <= _SPLIT_NAMES and any(len(n) > 2 for n in names):
        raise InputError(
            f"{listing.root} holds the parts of a split ({listed(sorted(labels))}), not classes. "
            "Give the folder of the training part."
        )


def _check_classes(root: Path, labels: set[str]) -> None:
    if len(labels) < 2:
        found = f"only {named('class', labels)}" if labels else "none"
        raise InputError(
            f"{root} needs at least two sub-folders, one per class, of readable images (PNG, JPEG, "
            f"WebP, TIFF, BMP) or recordings (WAV, FLAC, OGG). Found {found}."
        )
