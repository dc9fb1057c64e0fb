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


def refuse_empty(**arguments: object) -> None:
    for name, value in arguments.items():
        if value == "":
            raise InputError(f"polyfuse: the argument {name} is empty")


def refuse_below_one(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"polyfuse: {name} must be at least 1, not {count}")
