import csv

import numpy as np
import pytest
from PIL import Image

from tests.cli.conftest import run  # noqa: F401


@pytest.fixture
def photo():
    """Make a smooth RGB picture with some detail, different for each seed."""

    def photo(seed=0, size=(40, 30)):
        coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), dtype=np.uint8)
        return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)

    return photo


@pytest.fixture
def make_folder(tmp_path, photo):
    """Write a folder of PNG files with the given number in each class."""

    def make_folder(sizes):
        root = tmp_path / "in"
        for code, (label, size) in enumerate(sizes.items()):
            (root / label).mkdir(parents=True)
            for index in range(size):
                photo([code, index]).save(root / label / f"{index}.png")
        return root

    return make_folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def manifest(out):
    def manifest():
        with (out / "manifest.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return manifest


@pytest.fixture
def variants_of(make_folder, out):
    """Augment a class of one file, which `save(path)` writes. Return it and its variants."""
    from steelyard.augment import augment_folder

    def variants_of(name, save, **options):
        root = make_folder({"common": 5, "rare": 0})
        save(root / "rare" / name)
        augment_folder(root, out, **options)
        made = sorted((out / "rare").glob("*_aug*"))
        assert len({path.read_bytes() for path in (out / "rare").iterdir()}) == 1 + len(made) == 5
        return root / "rare" / name, made

    return variants_of
