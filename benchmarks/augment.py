"""Augmentation's speed, beside a plain Pillow loop.

Run: python -m benchmarks.augment
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks import augment_loop
from benchmarks._timing import race
from steelyard.augment import ImageAugmenter, augment_folder

# Side, format, files in the common class, and files in the rare one.
FOLDERS = [
    (224, "jpg", 60, 10),
    (224, "jpg", 1100, 100),
    (224, "png", 110, 10),
    (32, "png", 1100, 100),
]
ARRAYS = [(224, 220, 20), (32, 2200, 200)]


def photos(count, side):
    """Random square parts of scikit-learn's two photographs."""
    rng = np.random.default_rng(0)
    sources = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    for index in range(count):
        corner = rng.uniform(0, (340, 127))
        yield sources[index % 2].resize(
            (side, side), box=(*corner, *corner + rng.uniform(200, 300))
        )


def report(job, interface, loop, steelyard):
    loop, steelyard = race({"loop": loop, "steelyard": steelyard}).values()
    print(f"| {job} | {interface} | {loop:.2f} | {steelyard:.2f} | {loop / steelyard:.1f}x |")


def time_folder(scratch, side, suffix, common, rare):
    folder, outputs = scratch / "in", (scratch / str(number) for number in itertools.count())
    for index, photo in enumerate(photos(common + rare, side)):
        place = folder / ("rare" if index < rare else "common")
        place.mkdir(parents=True, exist_ok=True)
        photo.save(place / f"{index}.{suffix}", quality=90)

    def run(*arguments):
        command = [sys.executable, "-m", *arguments, next(outputs)]
        subprocess.run(command, check=True, capture_output=True)

    job = f"{side} x {side} {suffix}, {common + rare:,} in, {common - rare:,} new"
    report(
        job,
        "`augment_folder`",
        lambda: augment_loop.balance(folder, next(outputs)),
        lambda: augment_folder(folder, next(outputs)),
    )
    if suffix == "jpg":
        report(
            job,
            "command",
            lambda: run("benchmarks.augment_loop", folder),
            lambda: run("steelyard", "augment", folder, "-o"),
        )


def time_array(side, common, rare):
    X, y = np.array(list(photos(common + rare, side))), np.repeat([1, 0], [rare, common])

    def loop():
        rng = np.random.default_rng(0)
        sources = (Image.fromarray(X[number % rare]) for number in range(common - rare))
        return np.concatenate([X, [augment_loop.vary(image, rng) for image in sources]])

    job = f"{side} x {side} array, {common + rare:,} in, {common - rare:,} new"
    report(job, "`ImageAugmenter`", loop, lambda: ImageAugmenter(random_state=0).fit_resample(X, y))


if __name__ == "__main__":
    print("| Job | Through | Loop, s | Steelyard, s | Speed |\n|---|---|---|---|---|")
    for case in FOLDERS:
        with tempfile.TemporaryDirectory() as scratch:
            time_folder(Path(scratch), *case)
    for case in ARRAYS:
        time_array(*case)
