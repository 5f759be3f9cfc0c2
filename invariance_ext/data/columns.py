"""Finds a frame's columns by name, and reads them as numbers."""

import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import DataError, listing, suggestion
from ..syntax.source import Position

_MISSING_WORDS = ("", ".", "na", "n/a", "nan", "null", "#n/a", "#null!")


def _folded(name: Hashable) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def locate(columns: Iterable[Hashable], names: Sequence[Hashable], mentions: Mapping[str, Position]) -> list[int]:
    """Each name's position. Letter case and stray spaces matter only where they tell columns apart."""
    columns = list(columns)
    alike: dict[str, list[int]] = {}
    for at, column in enumerate(columns):
        alike.setdefault(_folded(column), []).append(at)
    found: dict[int, Hashable] = {}
    for name in names:
        candidates = alike.get(_folded(name), [])
        candidates = [at for at in candidates if columns[at] == name] or candidates
        if len(candidates) == 1 and candidates[0] not in found:
            found[candidates[0]] = name
            continue
        if not candidates:
            hint = suggestion(name, columns) or f" The columns are {listing(columns)}."
            message = f"'{name}' is not a column of the data.{hint}"
        elif candidates[1:]:
            message = f"The data has {len(candidates)} columns called '{name}'."
        else:
            message = f"'{found[candidates[0]]}' and '{name}' both name the column '{columns[candidates[0]]}'."
        raise DataError(mentions[name].point(message) if isinstance(name, str) and name in mentions else message)
    return list(found)


def numbers(frame: pd.DataFrame) -> Floats:
    """(rows, columns), with NaN for missing values."""
    if all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(float, na_value=np.nan)
    return np.column_stack([_column_numbers(column) for _, column in frame.items()])


def _column_numbers(column: "pd.Series[float]") -> Floats:
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(column)
    text = pd.Series([str(int(one) if isinstance(one, bool) else one).strip() for one in distinct], dtype=object)
    values = pd.to_numeric(text, errors="coerce").to_numpy(float)
    unreadable = np.isnan(values) & ~text.str.lower().isin(_MISSING_WORDS).to_numpy()
    if unreadable.any():
        first = int(unreadable.argmax())
        row = int((codes == first).argmax()) + 1
        raise DataError(f"Column '{column.name}' must hold numbers, but data row {row} has {text[first]!r}.")
    return np.append(values, np.nan)[codes]
