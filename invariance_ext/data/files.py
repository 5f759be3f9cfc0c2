"""Reads a data file into a frame."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ..errors import DataError

Data: TypeAlias = pd.DataFrame | str | PathLike[str]


def as_frame(data: Data) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if not isinstance(data, str | PathLike):
        raise DataError(f"data must be a pandas DataFrame or the path of a file, not {type(data).__name__}.")
    try:
        # 'NA' is a country code as well as a missing value, so it is left for the reader of each column.
        return pd.read_csv(Path(data), keep_default_na=False, na_values=[""], low_memory=False)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {data}: {error}") from None
