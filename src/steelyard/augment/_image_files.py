"""Image files: read upright, and written again in the same format, mode and depth.

A new file starts from bare pixels and gets only what is listed here, so no location, camera or
author can follow it.
"""

import io
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from steelyard.augment import _depths
from steelyard.augment._frames import Frame
from steelyard.augment._image_transforms import draw_recipe, transform
from steelyard.augment._media import Variant, fingerprint_of
from steelyard.augment._recipes import Settings
from steelyard.exceptions import InputError

MAX_PIXELS = 64_000_000
_TOO_LARGE = f"it has more pixels than the limit of {MAX_PIXELS:,}"
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_WEBP_QUALITY = 90


class Picture:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._frames: list[Frame] = []
        self._options: list[dict[str, Any]] = []
        self._narrowed = False
        try:
            with path.open("rb") as stream, Image.open(stream, formats=_FORMATS) as image:
                self._read(image)
        except UnidentifiedImageError as error:
            raise InputError("it is not a readable PNG, JPEG, WebP, TIFF or BMP image") from error
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise InputError(_TOO_LARGE) from error
        self.cells = sum(frame.values.size for frame in self._frames)
        self.fingerprint = _fingerprint(self._frames)

    def variant(self, settings: Settings, rng: np.random.Generator) -> Variant:
        recipe = draw_recipe(self._frames[0].canvas, settings, rng)
        frames = [frame.showing(transform(frame.canvas, recipe, rng)) for frame in self._frames]
        return Variant(self._encode(frames), _fingerprint(frames), recipe)

    def preview(self, side: int) -> Image.Image:
        image = self._frames[0].preview()
        scale = min(1, side / max(image.size))
        return image.resize([max(1, round(scale * each)) for each in image.size], reducing_gap=2)

    def _read(self, image: ImageFile.ImageFile) -> None:
        # Phones save a JPEG with a depth map or a preview behind it as MPO.
        self._format = "JPEG" if image.format == "MPO" else str(image.format)
        count = 1 if self._format == "JPEG" else getattr(image, "n_frames", 1)
        if _count_pixels(image, count) > MAX_PIXELS:
            raise InputError(_TOO_LARGE)
        for index in range(count):
            image.seek(index)
            raw = _depths.raw_mode(image)
            _depths.load_upright(image)
            animated = count > 1 and self._format != "TIFF"
            exact = None if animated else _depths.exact_frame(self._path, image, raw)
            self._frames.append(exact or Frame.of(image))
            self._options.append(_saving_options(image))
            self._narrowed |= exact is None and _depths.is_narrowed(image, raw)

    def _encode(self, frames: Sequence[Frame]) -> bytes:
        if self._narrowed:
            raise InputError("its bit depth cannot be kept")
        if self._format == "TIFF":
            return _tiff_bytes(frames, self._options)
        if self._format == "PNG" and len(frames) == 1:
            return _depths.png_bytes(frames[0], self._png_appearance)
        images = [frame.image() for frame in frames]
        buffer, options = io.BytesIO(), dict(self._options[0])
        if self._format == "WEBP":
            options |= {"lossless": self._is_lossless_webp, "quality": _WEBP_QUALITY}
        if len(images) > 1:
            timed = self._options[bool(options.get("default_image")) :]
            durations = [each.get("duration", 0) for each in timed]
            options |= {"save_all": True, "append_images": images[1:], "duration": durations}
        images[0].save(buffer, self._format, **options)
        return buffer.getvalue()

    @cached_property
    def _png_appearance(self) -> _depths.Chunks:
        return _depths.png_appearance(self._path)

    @cached_property
    def _is_lossless_webp(self) -> bool:
        data = self._path.read_bytes()
        lossless, lossy = data.find(b"VP8L"), data.find(b"VP8 ")
        return lossy < 0 or 0 <= lossless < lossy


def _tiff_bytes(frames: Sequence[Frame], options: Sequence[dict[str, Any]]) -> bytes:
    """Write page by page: pages may differ in mode, and so in the compression that they allow."""
    buffer = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(buffer) as pages:
        for frame, page_options in zip(frames, options, strict=True):
            if _depths.is_deep(frame):
                pages.write(_depths.deep_tiff_bytes(frame, page_options))
            else:
                frame.image().save(pages, "TIFF", **page_options)
            pages.newFrame()
    return buffer.getvalue()


def _count_pixels(image: ImageFile.ImageFile, frames: int) -> int:
    """Count from the headers alone. Only a TIFF's frames can differ in size."""
    if image.format != "TIFF":
        return frames * image.width * image.height
    pixels = 0
    for index in range(frames):
        image.seek(index)
        pixels += image.width * image.height
    return pixels


def _saving_options(image: Image.Image) -> dict[str, Any]:
    names = ["icc_profile", "dpi", "transparency", "duration", "loop", "default_image"]
    if image.format == "TIFF":
        names.append("compression")
    options = {name: image.info[name] for name in names if image.info.get(name) is not None}
    white_is_zero = _depths.tiff_tag(image, TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
    if white_is_zero and image.mode != "1":  # Pillow would invert that mode in a Python loop.
        options["tiffinfo"] = {TiffImagePlugin.PHOTOMETRIC_INTERPRETATION: 0}
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        # The source's own tables, so that the compression is no clue to the class.
        options["qtables"] = image.quantization
        options["subsampling"] = JpegImagePlugin.get_sampling(image)
    return options


def _fingerprint(frames: Sequence[Frame]) -> str:
    return fingerprint_of(
        frame.values if frame.palette is None else frame.canvas.pixels for frame in frames
    )
