"""Which transforms there are, and the random amounts that make one variant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from steelyard._checks import check_choice, check_number
from steelyard.exceptions import InputError

Recipe = dict[str, float]
"""The transforms of one variant, each with its amount."""

Transforms = str | Iterable[str] | None
Menu = Mapping[str, tuple[float, float, float]]
"""For each transform: the amount that changes nothing, and the range around it at strength 1."""

IMAGE: Menu = {
    "flip": (1, 0, 0),
    "vertical_flip": (1, 0, 0),
    "rotation": (0, -10, 10),
    "shift_x": (0, -0.05, 0.05),
    "shift_y": (0, -0.05, 0.05),
    "scale": (1, -0.1, 0.1),
    "crop_x": (0, -0.08, 0.08),
    "crop_y": (0, -0.08, 0.08),
    "brightness": (1, -0.15, 0.15),
    "contrast": (1, -0.15, 0.15),
    "colour": (1, -0.2, 0.2),
    "noise": (0, 0.005, 0.02),
}
AUDIO: Menu = {
    "speed": (1, -0.1, 0.1),
    "pitch": (0, -1, 1),
    "shift": (0, -0.05, 0.05),
    "gain": (0, -6, 6),
    "noise": (0, 0.01, 0.1),
}
MAX_STRENGTH = 3

_FLIPS = {"flip", "vertical_flip"}
# Only rare classes get variants. Were all of them noisy, a model could learn that noise means rare.
_HALF_THE_TIME = {*_FLIPS, "noise"}
_SPELLINGS = {"color": "colour", "rotate": "rotation", "vertical-flip": "vertical_flip"}


@dataclass(frozen=True)
class Settings:
    """What the user chose. `keep_length` pads or cuts a recording whose speed changes."""

    transforms: frozenset[str]
    strength: float = 1
    snr: float | None = None
    keep_length: bool = True

    @classmethod
    def checked(
        cls, menus: Iterable[Menu], transforms: Transforms, strength: float, snr: float | None
    ) -> Self:
        known = list(dict.fromkeys(_transform(key) for menu in menus for key in menu))
        chosen = _choose(transforms, known)
        if not check_number("The strength", strength, 0, MAX_STRENGTH):
            raise InputError("At strength 0 every new example would be a copy. Use more than 0.")
        if snr is not None:
            check_number("The signal-to-noise ratio, in decibels,", snr, -20, 100)
            if "noise" not in chosen:
                raise InputError("A signal-to-noise ratio is set, so add noise to the transforms.")
        return cls(chosen, strength, snr)

    def draw(self, menu: Menu, rng: np.random.Generator) -> Recipe:
        """Draw amounts. They are rounded, so the manifest states exactly what was applied."""
        recipe: Recipe = {}
        passed_over: Recipe = {}
        draws = rng.random((len(menu), 2)).tolist()
        for (key, (neutral, low, high)), (place, coin) in zip(menu.items(), draws, strict=True):
            if _transform(key) in self.transforms:
                amount = round(neutral + self.strength * (low + place * (high - low)), 4)
                (passed_over if key in _HALF_THE_TIME and coin < 0.5 else recipe)[key] = amount
        return recipe or passed_over


def _transform(key: str) -> str:
    return key.removesuffix("_x").removesuffix("_y")


def _choose(transforms: Transforms, known: list[str]) -> frozenset[str]:
    transforms = "default" if transforms is None else transforms
    names = transforms.replace(",", " ").split() if isinstance(transforms, str) else transforms
    chosen = {_SPELLINGS.get(str(name).lower(), str(name).lower()) for name in names}
    for name in sorted(chosen) or [""]:
        check_choice("A transform", name, ["default", *known])
    return frozenset(chosen | set(known) - _FLIPS if "default" in chosen else chosen)


def describe(recipe: Recipe) -> str:
    """
    >>> describe({"flip": 1, "rotation": -2.5})
    'flip rotation=-2.5'
    """
    return " ".join(key if key in _FLIPS else f"{key}={value:g}" for key, value in recipe.items())
