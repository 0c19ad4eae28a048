"""Making the new files, each different from every other file.

A class has an endless sequence of attempts, which visit its files in turn. An attempt's result
depends only on the seed, the class and its number, and results are accepted in that order, so the
output owes nothing to the threads.
"""

import hashlib
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from steelyard._threads import spans
from steelyard._wording import count
from steelyard.augment._manifest import Entry
from steelyard.augment._media import Media, open_media
from steelyard.augment._recipes import Settings, describe
from steelyard.augment._survey import Original, cause, warn
from steelyard.augment._workers import Workers
from steelyard.exceptions import InputError

_BATCH_CELLS = 1 << 22
_MOST_IN_A_BATCH = 32
_FAILURES_IN_A_ROW = 100
_LONGEST_STEM = 200  # Bytes. File systems allow 255 for the whole name.


class _Attempt(NamedTuple):
    original: Original
    name: PurePosixPath
    seed: tuple[int, ...]


class _Made(NamedTuple):
    entry: Entry
    fingerprint: str


@dataclass(frozen=True)
class Maker:
    """Writes variants below `draft / split`."""

    draft: Path
    split: str
    settings: Settings
    seed: int
    workers: Workers

    def make(
        self, classes: Mapping[str, list[Original]], wanted: Mapping[str, int], seen: set[str]
    ) -> list[Entry]:
        """Add the `wanted` number of files to each class, with content not among those `seen`."""
        attempts = {label: self._attempts(label, classes[label]) for label in wanted}
        missing, failures = dict(wanted), dict.fromkeys(wanted, 0)
        entries, seen = [], set(seen)
        while due := [a for k, n in missing.items() for a in itertools.islice(attempts[k], n)]:
            for attempt, result in zip(due, self._run(due), strict=True):
                label = attempt.original.label
                failures[label] += 1
                if isinstance(result, str):
                    warn(f"Made nothing new from {attempt.original.name}: {result}.")
                elif result.fingerprint in seen or result.entry.sha256 in seen:
                    (self.draft / result.entry.file).unlink()
                else:
                    seen |= {result.fingerprint, result.entry.sha256}
                    entries.append(result.entry)
                    missing[label] -= 1
                    failures[label] = 0
                if failures[label] > _FAILURES_IN_A_ROW + len(classes[label]):
                    raise _exhausted(label, wanted[label], wanted[label] - missing[label])
        return entries

    def _attempts(self, label: str, originals: list[Original]) -> Iterator[_Attempt]:
        seed = (self.seed, int.from_bytes(hashlib.sha256(os.fsencode(label)).digest()[:4]))
        order = np.random.default_rng(seed).permutation(len(originals)).tolist()
        taken = {
            str(name).casefold() for each in originals for name in (each.name, *each.name.parents)
        }
        names = [_free_names(original.name, taken) for original in originals]
        for number, index in enumerate(itertools.cycle(order), start=1):
            yield _Attempt(originals[index], next(names[index]), (*seed, number))

    def _run(self, attempts: list[_Attempt]) -> list[_Made | str]:
        """Carry out attempts in batches that share a source, which is then decoded once."""
        by_source = defaultdict(list)
        for attempt in attempts:
            by_source[attempt.original].append(attempt)
        batches = [
            group[span]
            for original, group in by_source.items()
            for span in spans(len(group), min(_MOST_IN_A_BATCH, _BATCH_CELLS // original.cells))
        ]
        results = self.workers.map_batches("Augmenting", self._run_batch, batches)
        by_attempt = dict(zip(itertools.chain(*batches), results, strict=True))
        return [by_attempt[attempt] for attempt in attempts]

    def _run_batch(self, batch: Sequence[_Attempt]) -> list[_Made | str]:
        media = open_media(batch[0].original.path)
        return [self._write(media, attempt) for attempt in batch]

    def _write(self, media: Media, attempt: _Attempt) -> _Made | str:
        try:
            variant = media.variant(self.settings, np.random.default_rng(attempt.seed))
        except (OSError, ValueError, RuntimeError) as error:  # Not all that is read can be written.
            return cause(error)
        file = self.split / attempt.name
        (self.draft / file).write_bytes(variant.data)
        sha256 = hashlib.sha256(variant.data).hexdigest()
        entry = Entry(file, attempt.original.name, self.split, sha256, describe(variant.recipe))
        return _Made(entry, variant.fingerprint)


def _free_names(source: PurePosixPath, taken: set[str]) -> Iterator[PurePosixPath]:
    """Names beside `source` that no file has, even on a disk that ignores letter case."""
    stem = source.stem
    while len(os.fsencode(stem)) > _LONGEST_STEM:
        stem = stem[:-1]
    for number in itertools.count(1):
        name = source.with_name(f"{stem}_aug{number}{source.suffix}")
        if (key := str(name).casefold()) not in taken:
            taken.add(key)
            yield name


def _exhausted(label: str, wanted: int, made: int) -> InputError:
    return InputError(
        f"Class {label!r} needs {count(wanted, 'new file')}, but the transforms gave only {made:,} "
        "that differ from the rest. Choose more transforms, a higher strength or a lower ratio."
    )
