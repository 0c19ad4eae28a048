"""New rare examples of images and recordings, made by transforming real ones."""

from steelyard.augment._folder import augment_folder

__all__ = ["augment_folder"]
