"""Transforms of a recording held as float32 (frames, channels). Channels stay in step."""

import math

import numpy as np

from steelyard._arrays import Array
from steelyard.augment._recipes import AUDIO, Recipe, Settings

HEADROOM = 0.98
_RATE_STEPS = 400
_GRAIN_SECONDS = 0.04
_LEVEL_OF_SILENCE = 0.01  # Silence has no signal-to-noise ratio, so it gets a quiet signal's noise.


def draw_recipe(settings: Settings, rng: np.random.Generator) -> Recipe:
    """Draw amounts, with noise stated as a signal-to-noise ratio in decibels."""
    recipe = settings.draw(AUDIO, rng)
    noise = recipe.pop("noise", None)
    if settings.snr is not None:
        recipe["noise_snr"] = settings.snr
    elif noise:
        recipe["noise_snr"] = round(-_decibels(noise), 2)
    return recipe


def transform(
    samples: Array, rate: int, recipe: Recipe, rng: np.random.Generator, keep_length: bool = True
) -> Array:
    """Return new samples, which `limit` should see before they are stored."""
    speed, pitch = recipe.get("speed", 1), 2 ** (recipe.get("pitch", 0) / 12)
    length = len(samples) if keep_length else max(1, round(len(samples) / speed))
    # Stretched, then played that much faster, a sound has a new pitch and its old duration.
    played = _play_faster(_stretch(samples, pitch, rate), speed * pitch)
    result = _excerpt(played, -round(recipe.get("shift", 0) * length), length)
    result *= 10 ** (recipe.get("gain", 0) / 20)
    if "noise_snr" in recipe:
        noise = rng.standard_normal(result.shape, np.float32)
        level = (_level(result) or _LEVEL_OF_SILENCE) / 10 ** (recipe["noise_snr"] / 20)
        result += noise * (level / _level(noise))
    return result


def limit(samples: Array, recipe: Recipe, excess: float) -> None:
    """Turn down, in place, a recording whose peak is `excess` times too high, and record that."""
    if excess > 1:
        samples /= excess
        recipe["gain"] = round(recipe.get("gain", 0) - _decibels(excess), 4)


def peak(samples: Array) -> float:
    return max(float(samples.max()), -float(samples.min()))


def _decibels(amplitude: float) -> float:
    return 20 * math.log10(amplitude)


def _level(samples: Array) -> float:
    return math.sqrt(np.square(samples).mean(dtype=float))


def _excerpt(samples: Array, start: int, length: int) -> Array:
    """Copy `length` frames from `start`, with silence beyond either end."""
    result = np.zeros((length, samples.shape[1]), np.float32)
    lead = max(0, -start)
    part = samples[start + lead : max(0, start + length)]
    result[lead : lead + len(part)] = part
    return result


def _play_faster(samples: Array, factor: float) -> Array:
    if factor == 1:
        return samples
    from scipy.signal import resample_poly

    return resample_poly(samples, _RATE_STEPS, round(_RATE_STEPS * factor))


def _stretch(samples: Array, factor: float, rate: int) -> Array:
    """Lengthen by `factor` at the same pitch, by waveform-similarity overlap-add (WSOLA).

    Each grain is taken from near its due place, where it best continues the grain before it.
    """
    hop = min(round(rate * _GRAIN_SECONDS / 2), len(samples) // 4)
    if factor == 1 or hop < 2:
        return samples
    grain, slack = 2 * hop, hop // 2
    length = round(len(samples) * factor)
    source = _excerpt(samples, -hop - slack, len(samples) + 4 * grain)
    # The loudest channel leads, since a mix of channels in opposite phase is silent.
    guide = np.ascontiguousarray(source[:, np.square(samples).sum(axis=0).argmax()])
    window = np.hanning(grain + 1)[:-1, None].astype(np.float32)
    result = np.zeros((length + 2 * grain, samples.shape[1]), np.float32)
    start = slack
    for place in range(0, length + hop, hop):
        if place:
            earliest = round(place / factor)
            nearby = guide[earliest : earliest + grain + 2 * slack]
            sequel = guide[start + hop : start + hop + grain]
            start = earliest + int(np.correlate(nearby, sequel).argmax())
        result[place : place + grain] += window * source[start : start + grain]
    return result[hop : hop + length]
