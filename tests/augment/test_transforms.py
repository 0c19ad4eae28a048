"""The fused transforms against one-at-a-time definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from scipy import ndimage

from steelyard.augment import _audio_transforms as audio
from steelyard.augment._image_transforms import Canvas, draw_recipe, transform
from steelyard.augment._recipes import IMAGE, Settings

RATE = 8000
SEEDS = st.integers(0, 10_000)


def varied(pixels, alpha=False, **recipe):
    return transform(Canvas(np.asarray(pixels), alpha=alpha), recipe, np.random.default_rng(0))


def source_position(x, y, size, recipe):
    """Undo crop, shift, scale, rotation and flips, in that order. The origin is the centre."""
    x, y = (
        value * (1 - abs(recipe[f"crop_{axis}"]))
        + side * (recipe[f"crop_{axis}"] / 2 - recipe[f"shift_{axis}"])
        for value, side, axis in zip((x, y), size, "xy", strict=True)
    )
    point = (x + 1j * y) / recipe["scale"] * np.exp(1j * np.radians(recipe["rotation"]))
    return (
        -point.real if "flip" in recipe else point.real,
        -point.imag if "vertical_flip" in recipe else point.imag,
    )


@given(SEEDS, st.integers(1, 30), st.integers(1, 30), st.sampled_from([1, 3, 5]))
def test_geometry_is_one_bilinear_resampling(seed, height, width, channels):
    rng = np.random.default_rng(seed)
    canvas = Canvas(rng.uniform(0, 255, (height, width, channels)))
    settings = Settings.checked([IMAGE], "rotation shift scale crop flip vertical_flip", 3, None)
    recipe = draw_recipe(canvas, settings, rng)
    middle = (np.array([width, height]) - 1) / 2
    rows, columns = np.mgrid[:height, :width]
    x, y = source_position(columns - middle[0], rows - middle[1], (width, height), recipe)
    expected = [
        ndimage.map_coordinates(band, [y + middle[1], x + middle[0]], order=1, mode="nearest")
        for band in np.moveaxis(canvas.pixels, 2, 0)
    ]
    np.testing.assert_allclose(transform(canvas, recipe, rng), np.dstack(expected), atol=1e-3)


def test_rotation_and_flips_agree_with_numpy(photo):
    pixels = np.asarray(photo(size=(20, 20)))
    np.testing.assert_allclose(varied(pixels, rotation=90), np.rot90(pixels), atol=1)
    np.testing.assert_array_equal(varied(pixels, flip=1), pixels[:, ::-1])
    np.testing.assert_array_equal(varied(pixels, vertical_flip=1), pixels[::-1])


def test_toning_agrees_with_pillows_three_steps(photo):
    expected = image = photo().point(lambda value: 64 + value // 2)
    for step, amount in ("Brightness", 1.1), ("Contrast", 0.8), ("Color", 1.2):
        expected = getattr(ImageEnhance, step)(expected).enhance(amount)
    actual = varied(image, brightness=1.1, contrast=0.8, colour=1.2)
    np.testing.assert_allclose(actual, np.asarray(expected, int), atol=3)


def test_no_black_corners_and_no_hidden_colours_come_into_view():
    assert varied(Image.new("RGB", (20, 9), "white"), rotation=30, scale=0.7).min() == 255
    image = Image.new("RGBA", (20, 20), (255, 0, 0, 0))
    image.paste((0, 0, 255, 255), (5, 5, 15, 15))
    turned = varied(image, alpha=True, rotation=20)
    assert turned[turned[..., 3] > 0, 0].max() == 0


def test_noise_has_its_deviation_in_every_strip_and_spares_alpha():
    pixels = np.full((700, 400, 2), 128, np.uint8)
    noisy = varied(pixels, alpha=True, noise=0.02)
    assert [part.std() for part in np.split(noisy[..., 0], 7)] == pytest.approx([5.1] * 7, abs=0.1)
    assert (noisy[..., 1] == 128).all()


def played(samples, keep_length=True, **recipe):
    return audio.transform(samples, RATE, recipe, np.random.default_rng(0), keep_length)


def tone(hertz):
    wave = np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE, dtype=np.float32)
    return np.column_stack([wave, -wave])


@given(st.integers(100, 900), st.floats(-3, 3), st.floats(0.7, 1.3))
def test_pitch_and_speed(hertz, semitones, speed):
    result = played(tone(hertz), keep_length=False, pitch=semitones, speed=speed)
    assert len(result) == round(RATE / speed)
    heard = abs(np.fft.rfft(result[:, 0], 8 * RATE)).argmax() / 8
    assert heard == pytest.approx(hertz * speed * 2 ** (semitones / 12), rel=0.01)
    assert result[400:-400].std() == pytest.approx(0.5**0.5, rel=0.05)
    np.testing.assert_array_equal(result[:, 0], -result[:, 1])


@given(SEEDS, st.integers(1, 400))
def test_any_length_can_be_transformed(seed, frames):
    rng = np.random.default_rng(seed)
    recipe = audio.draw_recipe(Settings.checked([audio.AUDIO], None, 3, None), rng)
    result = played(rng.standard_normal((frames, 2), np.float32), **recipe)
    assert result.shape == (frames, 2) and np.isfinite(result).all()


def test_shift_and_gain():
    samples = np.arange(1, 6, dtype=np.float32)[:, None]
    assert played(samples, shift=0.4, gain=20).ravel().tolist() == [0, 0, 10, 20, 30]
    assert played(samples, shift=-0.2).ravel().tolist() == [2, 3, 4, 5, 0]
