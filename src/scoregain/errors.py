"""The one exception that bad input raises."""


class InputError(ValueError):
    """The input cannot be used. The message names the argument, the cause and the cure."""

    __module__ = "scoregain"
