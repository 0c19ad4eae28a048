"""What the folder job needs of a file, whether it holds a picture or a sound."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from steelyard._arrays import Array
from steelyard.augment._recipes import Recipe, Settings

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".tif", ".tiff", ".bmp"}
AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus"}


class Variant(NamedTuple):
    data: bytes
    fingerprint: str
    recipe: Recipe


class Media(Protocol):
    """A decoded file. `cells` counts its values; equal content has an equal `fingerprint`."""

    cells: int
    fingerprint: str

    def variant(self, settings: Settings, rng: np.random.Generator) -> Variant: ...

    def preview(self, side: int) -> Image.Image: ...


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def open_media(path: Path) -> Media:
    if is_audio(path):
        from steelyard.augment._audio_files import Recording

        return Recording(path)
    from steelyard.augment._image_files import Picture

    return Picture(path)


def fingerprint_of(arrays: Iterable[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
