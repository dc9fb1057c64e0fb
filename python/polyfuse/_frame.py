"""A sweep's columns as a DataFrame."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import pandas as pd

if TYPE_CHECKING:
    from ._core import Column


def _values(piece: "Column") -> npt.NDArray[Any]:
    _, kind, values, _ = piece
    if isinstance(values, list):
        return np.array(values, dtype=object)
    numbers = np.frombuffer(values, dtype=np.float64 if kind == "real" else np.int64)
    return numbers.astype(bool) if kind == "boolean" else numbers


def _column(pieces: Sequence["Column"]) -> Any:
    values = np.concatenate([_values(piece) for piece in pieces])
    missing = np.concatenate([np.frombuffer(piece[3], dtype=bool) for piece in pieces])
    if values.dtype == object:
        values[missing] = None
        return pd.array(values, dtype="string")
    if values.dtype == np.float64:  # Also integers, if a count in some chunk is past 2^63.
        values[missing] = np.nan
    elif missing.any():
        return (pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray)(values, missing)
    return values


def from_chunks(chunks: Sequence[Sequence["Column"]]) -> pd.DataFrame:
    """Joins runs of one sweep. The types of the columns do not depend on how it was cut."""
    return pd.DataFrame({pieces[0][0]: _column(pieces) for pieces in zip(*chunks, strict=True)}, copy=False)
