"""The error and the warning that Steelyard raises."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the fix."""


class SteelyardWarning(UserWarning):
    """The data did not allow exactly what was asked, so the nearest sensible thing was done."""
