"""Transforms of a picture held as an array.

Flips, rotation, shift, scale and crop multiply out to one affine map, so the picture is resampled
once. Brightness, contrast and colour multiply out to one matrix, so it is rounded once more.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from steelyard._arrays import Array
from steelyard._threads import spans
from steelyard.augment._recipes import IMAGE, Recipe, Settings

_LUMA = np.array([0.299, 0.587, 0.114])
_TOWARD_GREY = _LUMA[:, None] - np.eye(3)
_STRIP_CELLS = 1 << 18
_MEAN_SIDE = 64


@dataclass(frozen=True)
class Canvas:
    """Pixels as (height, width, channels), with the values they may take. Alpha comes last."""

    pixels: Array
    low: float = 0
    high: float = 255
    alpha: bool = False

    @property
    def tones(self) -> int:
        return self.pixels.shape[2] - self.alpha

    @cached_property
    def mean(self) -> float:
        """The grey that contrast turns about, from a grid of the pixels."""
        rows, columns = (max(1, side // _MEAN_SIDE) for side in self.pixels.shape[:2])
        means = self.pixels[::rows, ::columns, : self.tones].mean(axis=(0, 1), dtype=float)
        return float(means @ _LUMA if self.tones == 3 else means.mean())

    @cached_property
    def spread(self) -> float:
        """The scale of noise. Scans often use a sliver of the range that their type allows."""
        tones = self.pixels[..., : self.tones]
        return float(tones.max()) - float(tones.min()) or self.high - self.low


class Axis(NamedTuple):
    """One row of an affine map."""

    per_x: float
    per_y: float
    start: float


def draw_recipe(canvas: Canvas, settings: Settings, rng: np.random.Generator) -> Recipe:
    recipe = settings.draw(IMAGE, rng)
    if canvas.tones < 3:
        recipe.pop("colour", None)
    if "rotation" in recipe:
        # The ends of a long strip, such as a line of text, would swing out of the frame.
        short, long = sorted(canvas.pixels.shape[:2])
        recipe["rotation"] = round(recipe["rotation"] * min(1, 2 * short / long), 4)
    return recipe


def transform(canvas: Canvas, recipe: Recipe, rng: np.random.Generator) -> Array:
    """Return new pixels, of the same shape and type."""
    pixels = canvas.pixels
    across, down = _affine(recipe, *pixels.shape[:2])
    moved = _warp(pixels, across, down, canvas.alpha)
    matrix, offset = _toning(canvas, recipe)
    deviation = recipe["noise"] * canvas.spread if "noise" in recipe else 0
    result = np.empty(pixels.shape, pixels.dtype)
    for rows in spans(len(pixels), _STRIP_CELLS // pixels[0].size):
        strip = moved[rows].astype(np.float32).reshape(-1, len(matrix))
        strip = strip @ matrix if len(matrix) > 1 else strip * matrix[0]
        tones = strip[:, : canvas.tones]
        tones += offset
        if deviation:
            tones += deviation * _noise(tones.size, rng).reshape(tones.shape)
        result[rows] = _rounded(strip, canvas).reshape(-1, *pixels.shape[1:])
    return result


def _rounded(values: Array, canvas: Canvas) -> Array:
    if canvas.pixels.itemsize > 2:
        values = values.astype(float)  # float32 may not hold the bounds exactly
    if canvas.pixels.dtype.kind != "f":
        np.rint(values, out=values)
    return values.clip(canvas.low, canvas.high, out=values)


def _affine(recipe: Recipe, height: int, width: int) -> list[Axis]:
    """Where the new picture's point (x, y) lies in the source."""
    crop_x, crop_y = recipe.get("crop_x", 0), recipe.get("crop_y", 0)
    kept_x, kept_y = 1 - abs(crop_x), 1 - abs(crop_y)
    # The new picture's corner, measured from its centre before turning and scaling.
    x = width * ((crop_x - kept_x) / 2 - recipe.get("shift_x", 0))
    y = height * ((crop_y - kept_y) / 2 - recipe.get("shift_y", 0))
    angle, scale = math.radians(recipe.get("rotation", 0)), recipe.get("scale", 1)
    cos, sin = math.cos(angle) / scale, math.sin(angle) / scale
    across = (-cos, sin) if "flip" in recipe else (cos, -sin)
    down = (-sin, -cos) if "vertical_flip" in recipe else (sin, cos)
    return [
        Axis(a * kept_x, b * kept_y, side / 2 + a * x + b * y)
        for (a, b), side in [(across, width), (down, height)]
    ]


def _overhang(axis: Axis, height: int, width: int, side: int) -> tuple[int, int]:
    """How far the new picture reaches before and past the source, along one of its sides."""
    corners = [
        axis.per_x * x + axis.per_y * y + axis.start for x in (0, width) for y in (0, height)
    ]
    return max(0, math.ceil(-min(corners))), max(0, math.ceil(max(corners) - side))


def _warp(pixels: Array, across: Axis, down: Axis, alpha: bool) -> Array:
    if (across, down) == ((1, 0, 0), (0, 1, 0)):
        return pixels
    height, width, channels = pixels.shape
    left, right = _overhang(across, height, width, width)
    top, bottom = _overhang(down, height, width, height)
    # Edge pixels fill what comes into view: black corners would give the rare class away.
    padded = np.pad(pixels, [(top, bottom), (left, right), (0, 0)], mode="edge")
    terms = (*across[:2], across.start + left, *down[:2], down.start + top)

    def resample(plane: Array) -> Array:
        image, size = Image.fromarray(plane), (width, height)
        moved = image.transform(size, Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR)
        return np.asarray(moved)

    # Pillow weights 8-bit colours by their alpha, so hidden ones do not bleed into view.
    if pixels.dtype == np.uint8 and (alpha or channels == 3):
        return resample(padded)
    return np.dstack([resample(padded[..., band].astype(np.float32)) for band in range(channels)])


def _toning(canvas: Canvas, recipe: Recipe) -> tuple[Array, float]:
    """Brightness, then contrast, then colour, as `pixel @ matrix + offset`."""
    brightness, contrast = recipe.get("brightness", 1), recipe.get("contrast", 1)
    matrix = np.eye(canvas.pixels.shape[2], dtype=np.float32)
    if "colour" in recipe and canvas.tones >= 3:
        matrix[:3, :3] += (1 - recipe["colour"]) * _TOWARD_GREY
    matrix[: canvas.tones] *= brightness * contrast
    return matrix, brightness * (1 - contrast) * canvas.mean


def _noise(count: int, rng: np.random.Generator) -> Array:
    """A random stretch of a fixed pool: fresh normal draws would cost more than all the rest."""
    pool = _noise_pool()
    if count > _STRIP_CELLS:
        return rng.standard_normal(count, np.float32)
    start = rng.integers(len(pool) - count)
    return pool[start : start + count]


@cache
def _noise_pool() -> Array:
    return np.random.default_rng(0).standard_normal(2 * _STRIP_CELLS, np.float32)
