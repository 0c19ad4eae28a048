"""One frame of an image: its stored values, and the way to plain light and alpha and back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from PIL import Image

from steelyard._arrays import Array
from steelyard.augment._image_transforms import Canvas
from steelyard.exceptions import InputError

_VIA_RGB = ("YCbCr", "LAB")


@dataclass(frozen=True)
class Frame:
    """`values` are (height, width, channels) in Pillow's `mode`, though perhaps deeper.

    A `palette` has a row of RGBA for each index. `key` is the one colour that is transparent.
    """

    values: Array
    mode: str
    palette: Array | None = None
    key: Array | None = None

    @classmethod
    def of(cls, image: Image.Image, values: Array | None = None) -> Self:
        if values is None:
            values = np.asarray(image.convert("L") if image.mode == "1" else image)
        values = np.atleast_3d(values.astype(values.dtype.newbyteorder("="), copy=False))
        if image.mode in ("P", "PA"):
            count = max(len(image.getpalette() or ()) // 3, int(values[..., 0].max()) + 1)
            swatch = image.crop((0, 0, count, 1))
            swatch.putdata([(i, 255) for i in range(count)] if image.mode == "PA" else range(count))
            return cls(values, image.mode, palette=np.asarray(swatch.convert("RGBA"))[0])
        key = None if image.mode == "1" else image.info.get("transparency")
        return cls(values, image.mode, key=None if key is None else np.atleast_1d(key))

    @cached_property
    def canvas(self) -> Canvas:
        values = self.values
        if self.palette is not None:
            alpha = self.mode == "PA" or bool((self.palette[:, 3] < 255).any())
            pixels = self.palette[values[..., 0], : 3 + alpha]
            if self.mode == "PA":
                pixels[..., 3] = values[..., 1]
            return Canvas(pixels, alpha=alpha)
        if self.mode in _VIA_RGB:
            return Canvas(np.asarray(self.image().convert("RGB")))
        alpha = self.mode in ("LA", "RGBA") or self.key is not None
        low, high = _bounds(values, whole_range=alpha or self.mode == "CMYK")
        if self.key is not None:
            opacity = high * (values != self.key).any(axis=2)
            values = np.dstack([values, opacity.astype(values.dtype)])
        return Canvas(~values if self.mode == "CMYK" else values, low, high, alpha)

    def showing(self, pixels: Array) -> Self:
        """Return a frame like this one, from pixels like those of its canvas."""
        if self.palette is not None:
            values = _nearest_indices(pixels, self.palette, separate_alpha=self.mode == "PA")
        elif self.key is not None:
            values = pixels[..., :-1].copy()
            values[(values == self.key).all(axis=2), 0] ^= 1  # Opaque pixels must miss the key.
            values[pixels[..., -1] < self.canvas.high / 2] = self.key
        elif self.mode in _VIA_RGB:
            values = np.asarray(Image.fromarray(pixels).convert(self.mode))
        elif self.mode == "1":
            values = np.uint8(255) * (pixels > 127)
        else:
            values = ~pixels if self.mode == "CMYK" else pixels
        return replace(self, values=values)

    def image(self) -> Image.Image:
        """A Pillow image with no metadata at all."""
        if self.mode == "1":
            return Image.fromarray(self.values[..., 0] > 0)
        values = self.values.astype(">u2") if self.mode == "I;16B" else self.values
        image = Image.frombytes(self.mode, values.shape[1::-1], values.tobytes())
        if self.palette is not None:
            image.putpalette(self.palette[:, :3].tobytes())
        return image

    def preview(self) -> Image.Image:
        """The frame in 8 bits, for a browser."""
        canvas = self.canvas
        pixels = canvas.pixels
        if pixels.dtype != np.uint8:
            scale = np.float32(255 / (canvas.high - canvas.low))
            pixels = ((pixels - np.float32(canvas.low)) * scale).astype(np.uint8)
        if self.mode == "CMYK":
            return replace(self, values=~pixels).image().convert("RGB")
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _bounds(values: Array, whole_range: bool) -> tuple[float, float]:
    """The values that new pixels may take: 12-bit data in a 16-bit file stays 12-bit."""
    if values.dtype == np.uint8 or whole_range:
        return 0, np.iinfo(values.dtype).max
    if not np.isfinite(values).all():
        raise InputError("some of its pixels are not numbers")
    low, high = min(0, values.min().item()), values.max().item()
    if values.dtype.kind == "f":
        return low, max(1, high)
    return low, 2 ** max(255, high).bit_length() - 1


def _nearest_indices(pixels: Array, palette: Array, separate_alpha: bool) -> Array:
    from scipy.spatial import KDTree

    channels = 3 if separate_alpha else pixels.shape[2]
    tree = KDTree(_as_seen(palette[:, :channels]))
    indices = np.array([tree.query(_as_seen(row))[1] for row in pixels[..., :channels]], np.uint8)
    return np.dstack([indices, pixels[..., 3]] if separate_alpha else [indices])


def _as_seen(colours: Array) -> Array:
    """Weight colours by their alpha, so that all transparent ones are alike."""
    seen = colours.astype(float)
    if seen.shape[1] == 4:
        seen[:, :3] *= seen[:, 3:] / 255
        seen[:, 3] *= 2  # Better a wrong shade than a hole.
    return seen
