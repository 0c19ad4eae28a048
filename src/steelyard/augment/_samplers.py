"""The transforms as samplers, for pipelines and cross-validation."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from steelyard._arrays import Array, Rows
from steelyard._checks import check_count
from steelyard._plan import Plan, Shifted
from steelyard._provenance import Provenance
from steelyard._table import Labels, as_labels
from steelyard.augment import _audio_transforms as audio
from steelyard.augment import _image_transforms as image
from steelyard.augment._examples import Examples
from steelyard.augment._recipes import AUDIO, IMAGE, Recipe, Settings, Transforms
from steelyard.augment._workers import Workers
from steelyard.base import BaseOverSampler
from steelyard.exceptions import InputError

Vary = Callable[[Array, np.random.Generator], tuple[Array, Recipe]]

_MOST_CHANNELS = 8


class _Augmenter(BaseOverSampler):
    n_jobs: int | None

    @abstractmethod
    def _prepare(self, low: float, high: float) -> Vary:
        """Check the parameters. Return what makes a variant, for data within these bounds."""

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Check the input and work out the target counts. To resample, call `fit_resample`."""
        examples, labels = self._examples(X, y)
        self._prepare(*examples.bounds)
        self._targets(labels)
        return self

    def _examples(self, X: Any, y: Any) -> tuple[Examples, Labels]:
        examples = Examples(X)
        if examples.arrays.ndim == 2:  # Flat rows are a table, with named or counted columns.
            return examples, self._read(examples.table or X, y)[1]
        return examples, as_labels(y, len(examples.arrays))

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """Return the examples followed by the new ones, and their labels."""
        examples, labels = self._examples(X, y)
        vary = self._prepare(*examples.bounds)
        random = check_random_state(self.random_state)
        source = _sources(labels, self._targets(labels), random)
        seed = random.randint(2**31)

        def fill(new: Array) -> None:
            def make(index: int) -> Recipe:
                rng = np.random.default_rng([seed, index])
                new[index], recipe = vary(examples.arrays[source[index]], rng)
                return recipe

            workers = Workers(self.n_jobs, cells=examples.arrays[0].size)
            self.transforms_ = workers.map("Augmenting", make, range(len(source)))

        resampled = examples.extended(source, fill)
        plan = Plan(blocks=[Shifted(source, np.empty((len(source), 0)), source)])
        self.provenance_ = Provenance(plan, len(labels))
        return resampled, self.provenance_.take(labels.native)


def _sources(labels: Labels, added: dict[int, int], random: np.random.RandomState) -> Rows:
    """Visit each class's examples in turn, so that none is used much more than another."""
    turns = [np.resize(random.permutation(labels.rows(code)), n) for code, n in added.items()]
    return np.concatenate([np.empty(0, np.intp), *turns])


class ImageAugmenter(_Augmenter):
    """Over-sample pictures with small rotations, shifts and changes of light.

    `X` is an array of shape (n, height, width) or (n, height, width, channels), a list of such
    pictures of any sizes, or flat rows with `image_shape`. Channels may also come first. In uint8
    pictures of 2 or 4 channels, the last is alpha. New values stay within the range of `X`.

    Parameters
    ----------
    sampling_strategy : float, str, list, dict or callable, default="auto"
        Which classes to add to, and how many, as for any over-sampler.
    image_shape : tuple of int, optional
        The shape of one picture, if rows are flat.
    transforms : str or list of str, optional
        Any of "rotation", "shift", "scale", "crop", "brightness", "contrast", "colour", "noise",
        "flip" and "vertical_flip". None or "default" means all but the flips.
    strength : float, default=1.0
        Multiplies the range of every transform. At most 3.
    random_state : int or RandomState, optional
        The same seed gives the same pictures, whatever `n_jobs` is.
    n_jobs : int, optional
        Threads. None means every core, unless the pictures are too small to gain from them.

    Attributes
    ----------
    provenance_ : Provenance
        The input picture that each output picture is, or was made from.
    transforms_ : list of dict
        For each new picture, the amount of each transform.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(0, 256, (5, 8, 8, 3), dtype=np.uint8)
    >>> X_res, y_res = ImageAugmenter(random_state=0).fit_resample(X, [0, 0, 0, 0, 1])
    >>> X_res.shape, y_res
    ((8, 8, 8, 3), [0, 0, 0, 0, 1, 1, 1, 1])
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        image_shape: Sequence[int] | None = None,
        transforms: Transforms = None,
        strength: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.image_shape = image_shape
        self.transforms = transforms
        self.strength = strength
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _prepare(self, low: float, high: float) -> Vary:
        settings = Settings.checked([IMAGE], self.transforms, self.strength, None)

        def vary(example: Array, rng: np.random.Generator) -> tuple[Array, Recipe]:
            pixels = self._unflatten(example)
            first = pixels.shape[0] <= 4 and pixels.shape[2] > 4 and pixels.shape[1] > 4
            pixels = pixels.transpose(1, 2, 0) if first else pixels
            alpha = pixels.dtype == np.uint8 and pixels.shape[2] in (2, 4)
            canvas = image.Canvas(pixels, low, high, alpha)
            recipe = image.draw_recipe(canvas, settings, rng)
            new = image.transform(canvas, recipe, rng)
            return (new.transpose(2, 0, 1) if first else new).reshape(example.shape), recipe

        return vary

    def _unflatten(self, example: Array) -> Array:
        shape = example.shape if self.image_shape is None else tuple(np.ravel(self.image_shape))
        if len(shape) not in (2, 3) or min(shape) < 1 or math.prod(shape) != example.size:
            raise InputError(
                f"A picture in X has shape {example.shape} and image_shape is {self.image_shape}. "
                "Give each picture a height and a width, or set image_shape=(height, width) or "
                f"(height, width, channels), with a product of {example.size}."
            )
        return np.atleast_3d(example.reshape(shape))


class AudioAugmenter(_Augmenter):
    """Over-sample recordings with small changes of speed, pitch, timing, gain and noise.

    `X` is an array of shape (n, samples) or (n, samples, channels), or a list of such recordings of
    any lengths. Channels may also come first. A new recording has its source's length. It is turned
    down if it would clip: at the range of its integer type, or for floats at 1 or the peak of `X`.

    Parameters
    ----------
    sampling_strategy : float, str, list, dict or callable, default="auto"
        Which classes to add to, and how many, as for any over-sampler.
    sample_rate : int, default=16000
        Samples per second. It sets the size of the grains with which pitch is changed.
    transforms : str or list of str, optional
        Any of "speed", "pitch", "shift", "gain" and "noise". None or "default" means all.
    strength : float, default=1.0
        Multiplies the range of every transform. At most 3.
    snr : float, optional
        Give every new recording noise at this signal-to-noise ratio, in decibels.
    random_state : int or RandomState, optional
        The same seed gives the same recordings, whatever `n_jobs` is.
    n_jobs : int, optional
        Threads. None means every core, unless the recordings are too short to gain from them.

    Attributes
    ----------
    provenance_ : Provenance
        The input recording that each output recording is, or was made from.
    transforms_ : list of dict
        For each new recording, the amount of each transform.

    Examples
    --------
    >>> X = np.sin(np.outer([0.1, 0.2, 0.3, 0.9], np.arange(8000)))
    >>> augmenter = AudioAugmenter(sample_rate=8000, random_state=0)
    >>> X_res, y_res = augmenter.fit_resample(X, [0, 0, 0, 1])
    >>> augmenter.provenance_.source.tolist()
    [0, 1, 2, 3, 3, 3]
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        sample_rate: int = 16000,
        transforms: Transforms = None,
        strength: float = 1.0,
        snr: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.sample_rate = sample_rate
        self.transforms = transforms
        self.strength = strength
        self.snr = snr
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _prepare(self, low: float, high: float) -> Vary:
        settings = Settings.checked([AUDIO], self.transforms, self.strength, self.snr)
        rate = check_count("sample_rate", self.sample_rate)

        def vary(example: Array, rng: np.random.Generator) -> tuple[Array, Recipe]:
            first = example.ndim == 2 and example.shape[0] < example.shape[1]
            samples = example.T if first else example.reshape(len(example), -1)
            if example.ndim > 2 or samples.shape[1] > _MOST_CHANNELS:
                raise InputError(
                    f"A recording in X has shape {example.shape}. Give waveforms, not "
                    "spectrograms: (samples,) or (samples, channels), with at most "
                    f"{_MOST_CHANNELS} channels."
                )
            silence, full_scale = _sample_scale(example.dtype, max(high, -low))
            samples = ((samples - float(silence)) / full_scale).astype(np.float32)
            recipe = audio.draw_recipe(settings, rng)
            new = audio.transform(samples, rate, recipe, rng)
            audio.limit(new, recipe, audio.peak(new) / audio.HEADROOM)
            new = (new.T if first else new).reshape(example.shape) * full_scale + silence
            return (new if example.dtype.kind == "f" else new.round()).astype(example.dtype), recipe

        return vary


def _sample_scale(dtype: np.dtype[Any], peak: float) -> tuple[int, float]:
    """The value of silence, and the largest swing from it. Unsigned samples centre on half."""
    if dtype.kind == "u":
        middle = np.iinfo(dtype).max // 2 + 1
        return middle, middle - 1
    return 0, np.iinfo(dtype).max if dtype.kind == "i" and dtype.itemsize <= 4 else max(1, peak)
