"""Python values as the YAML that polyfuse reads."""

import itertools
import json
import math
import numbers
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from ._errors import InputError

# These end a dict that contains itself, or one part over and over.
_MAX_DEPTH = 256
_MAX_LINES = 500_000
_PLAIN = re.compile(r"(?!(?:null|Null|NULL)$)\w[\w.+*/|&~()<>= -]*(?<! )", re.ASCII)
_TAG = re.compile(r"!\w+", re.ASCII)


def _string(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    # The tag "?" has it read as if it had no quotes, so that an expression stays one. With its braces
    # escaped, no text is taken for a template.
    return "!<?> " + json.dumps(text, ensure_ascii=False).replace("{", r"\x7b")


def _scalar(value: object, place: str) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if type(value).__name__ == "NAType" or (isinstance(value, numbers.Real) and math.isnan(value)):
        raise InputError(f"{place}: the value is missing or not a number")  # pandas has both forms.
    if isinstance(value, numbers.Real):
        return ".inf" if value == math.inf else repr(float(value))
    if isinstance(value, str | os.PathLike):
        return _string(os.fspath(value))
    raise TypeError(f"{place}: a value of type {type(value).__name__} has no form in YAML")


def _lines(value: object, place: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > _MAX_DEPTH:
        raise InputError(f"{place[:80]}...: it is nested more deeply than the limit of {_MAX_DEPTH}")
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    children: list[tuple[str, object, object]]
    if isinstance(value, Mapping):
        if len(value) == 1 and _TAG.fullmatch(tag := str(next(iter(value)))):
            yield from _prefixed(f"{tag} ", _lines(value[tag], f"{place}[{tag!r}]", depth + 1))
            return
        opening, closing = "{}"
        children = [(f"{_scalar(key, place)}: ", key, child) for key, child in value.items()]
    elif isinstance(value, Sequence) and not isinstance(value, str | bytes):
        opening, closing = "[]"
        children = [("", index, child) for index, child in enumerate(value)]
    else:
        yield _scalar(value, place), place
        return
    yield opening, place
    for position, (prefix, key, child) in enumerate(children):
        separator = ", " if position > 0 else ""
        yield from _prefixed(separator + prefix, _lines(child, f"{place}[{key!r}]", depth + 1))
    yield closing, place


def _prefixed(prefix: str, rest: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    first, place = next(rest)
    yield prefix + first, place
    yield from rest


def lines(value: object, place: str) -> list[tuple[str, str]]:
    """Each line of YAML with the place that it stands for, such as `place['nodes'][2]`."""
    first = list(itertools.islice(_lines(value, place, 0), _MAX_LINES + 1))
    if len(first) > _MAX_LINES:
        raise InputError(f"{place}: written out, it is longer than the limit of {_MAX_LINES} lines")
    return first


def setting(name: str, value: object) -> str:
    """The text that would follow `--set NAME=`. A str is that text already."""
    if isinstance(value, str):
        return value
    if type(value) is int:  # A table of points can have millions.
        return str(value)
    return "".join(line for line, _ in lines(value, name))
