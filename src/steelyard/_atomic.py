"""Output that appears whole or not at all."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from steelyard.exceptions import InputError

StrPath = str | os.PathLike[str]


def check_output(
    path: StrPath, inputs: Iterable[StrPath] = (), *, force: bool = False, folder: bool = False
) -> None:
    """Refuse, before any work is done, an output that cannot be written or would do harm."""
    real = Path(os.path.realpath(path))
    for source in inputs:
        if _overlap(real, source):
            raise InputError(
                f"The output {path} would overwrite or change the input {source}. "
                "Choose another path."
            )
    if not real.parent.is_dir():
        raise InputError(f"The folder {Path(path).parent} does not exist. Create it first.")
    if not os.access(real.parent, os.W_OK):
        raise InputError(f"The folder {Path(path).parent} cannot be written to.")
    if Path(path).exists():
        if not (real.is_dir() if folder else real.is_file()):
            wanted = "a folder" if folder else "an ordinary file"
            raise InputError(f"The output {path} exists and is not {wanted}. Choose another path.")
        if not force:
            raise InputError(f"{path} exists. Pass --force to replace it.")


def _overlap(output: Path, source: StrPath) -> bool:
    """Whether either is the other or lies inside it, by any spelling or link."""
    if str(source) == "-":
        with suppress(OSError, ValueError):
            return os.path.samestat(output.stat(), os.fstat(sys.stdin.fileno()))
        return False
    real = Path(os.path.realpath(source))
    return _within(output, real) or _within(real, output)


def _within(inner: Path, outer: Path) -> bool:
    places = (inner, *inner.parents)
    return outer.exists() and any(place.exists() and place.samefile(outer) for place in places)


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield a draft path at which to make a file or a folder. On success it becomes `path`."""
    with atomic_together([path]) as (draft,):
        yield draft


@contextmanager
def atomic_together(paths: Iterable[StrPath]) -> Iterator[list[Path]]:
    """Like `atomic`, for several outputs: all of them appear, or none.

    A draft has its output's name, in a hidden folder beside it, so a rename can finish the job.
    """
    given = [Path(path) for path in paths]
    finals = [Path(os.path.realpath(path)) for path in given]
    try:
        with ExitStack() as cleanup:
            drafts = []
            for path, final in zip(given, finals, strict=True):
                stage = tempfile.TemporaryDirectory(prefix=".steelyard-", dir=final.parent)
                drafts.append(Path(cleanup.enter_context(stage), path.name or final.name))
            yield drafts
            for draft, final in zip(drafts, finals, strict=True):
                _settle(draft, final)
            _move_into_place(drafts, finals)
    except OSError as error:
        if error.filename and ".steelyard-" not in str(error.filename):
            raise  # about some other file
        cause = f"{error.strerror or error}; nothing was written"
        raise OSError(error.errno, cause, str(given[0])) from error


def _settle(draft: Path, final: Path) -> None:
    if draft.is_file():
        # A full disk may show only when the data is flushed.
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
    if final.exists():
        shutil.copymode(final, draft)


def _move_into_place(drafts: list[Path], finals: list[Path]) -> None:
    if len(drafts) == 1 and drafts[0].is_file():
        drafts[0].replace(finals[0])
        return
    earlier = [draft.with_name(f"{draft.name}.earlier") for draft in drafts]
    moves = list(zip(drafts, finals, earlier, strict=True))
    try:
        for draft, final, aside in moves:
            if final.exists():
                final.replace(aside)
            draft.replace(final)
    except BaseException:
        for draft, final, aside in moves:
            if not draft.exists():
                final.replace(draft)
            if aside.exists():
                aside.replace(final)
        raise
