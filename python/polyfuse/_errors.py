"""Exceptions and warnings. Their messages are those of the command."""


class Error(Exception):
    """The base of polyfuse's exceptions."""

    __module__ = "polyfuse"


class InputError(Error, ValueError):
    """The design or an argument is wrong or past a limit, a tool is missing, or a file cannot be written."""

    __module__ = "polyfuse"


class DoesNotFitError(Error):
    """The mapping exceeds a memory or a fanout and so has no kernels, or a search found no mapping."""

    __module__ = "polyfuse"


class InternalError(Error):
    """A fault of polyfuse itself."""

    __module__ = "polyfuse"


class DesignWarning(UserWarning):
    """Something in the design is doubtful, such as a setting that nothing uses."""

    __module__ = "polyfuse"
