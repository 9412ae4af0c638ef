"""Failures that a user can put right. Commands print their message, with no traceback."""


class InputError(ValueError):
    """A parameter, file or sample that cannot be used. The message names it and the fix."""


class SetupError(RuntimeError):
    """The machine or cluster cannot do what was asked. The message gives the cause and the remedy."""
