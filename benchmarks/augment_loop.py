"""The peer of `benchmarks.augment`: a plain Pillow loop, with the same transforms and ranges.

Run: python -m benchmarks.augment_loop FOLDER OUTPUT
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

BILINEAR = Image.Resampling.BILINEAR


def vary(image, rng):
    size = np.array(image.size)

    def affine(image, scale, offset):
        terms = (scale, 0, offset[0], 0, scale, offset[1])
        return image.transform(image.size, Image.Transform.AFFINE, terms, BILINEAR)

    image = image.rotate(rng.uniform(-10, 10), BILINEAR)
    image = affine(image, 1, size * rng.uniform(-0.05, 0.05, 2))
    scale = rng.uniform(0.9, 1.1)
    image = affine(image, scale, size * (1 - scale) / 2)
    crop = size * rng.uniform(-0.08, 0.08, 2)
    image = image.resize(image.size, BILINEAR, (*crop.clip(0), *size + crop.clip(None, 0)))
    image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.85, 1.15))
    image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.85, 1.15))
    image = ImageEnhance.Color(image).enhance(rng.uniform(0.8, 1.2))
    if rng.random() < 0.5:
        pixels = np.asarray(image)
        noise = rng.standard_normal(pixels.shape, np.float32) * 255 * rng.uniform(0.005, 0.02)
        image = Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))
    return image


def balance(folder, output):
    rng = np.random.default_rng(0)
    shutil.copytree(folder, output)
    classes = [sorted(place.iterdir()) for place in sorted(output.iterdir())]
    for files in classes:
        for number in range(max(map(len, classes)) - len(files)):
            source = files[number % len(files)]
            with Image.open(source) as image:
                vary(image, rng).save(source.with_stem(f"new{number}"), quality=90)


if __name__ == "__main__":
    balance(*map(Path, sys.argv[1:]))
