"""New rare examples of images and recordings, made by transforming real ones."""

from typing import TYPE_CHECKING, Any

from steelyard.augment._folder import augment_folder

if TYPE_CHECKING:
    from steelyard.augment._samplers import AudioAugmenter, ImageAugmenter

__all__ = ["AudioAugmenter", "ImageAugmenter", "augment_folder"]


def __getattr__(name: str) -> Any:
    """Load the samplers on first use: the folder job has no need of scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from steelyard.augment import _samplers

    return getattr(_samplers, name)
