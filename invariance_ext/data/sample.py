"""The data as every analysis sees it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, Integers, Mask
from ..syntax.source import Position


@dataclass(frozen=True)
class Request:
    """The variables that a model needs."""

    variables: tuple[str, ...]
    mentions: Mapping[str, Position]  # where each is first named, for errors
    by_block: tuple[frozenset[str], ...]  # one set for every group, or one for each

    def needed(self, n_groups: int) -> Mask:
        """(G, p). With the wrong number of blocks every group gets all, and the model reports it."""
        needed = np.array([[name in block for name in self.variables] for block in self.by_block])
        return needed if len(needed) == n_groups else np.ones((n_groups, len(self.variables)), bool)


@dataclass(frozen=True, eq=False)
class Sample:
    """A variable that a group does not have gets mean 0, variance 1 and no covariances there."""

    variables: tuple[str, ...]
    groups: tuple[Hashable, ...]
    n: Integers  # (G,)
    mean: Floats  # (G, p)
    cov: Floats  # (G, p, p), with divisor n
    measured: Mask  # (G, p)
    has_means: bool
    frame: pd.DataFrame | None  # the columns used, with all their rows
    incomplete: Integers  # (G,): rows dropped for missing values
    ungrouped: int  # rows dropped for having no group
    unselected: int  # rows of groups that group_label leaves out

    def within(self, group: int) -> str:
        """' in group X', for messages; nothing when there is one group."""
        return f" in group {self.groups[group]}" if len(self.groups) > 1 else ""
