"""Data for tests: two sets that semopy ships, and seeded simulations."""

from functools import cache

import numpy as np
import pandas as pd
from semopy.examples import holzinger39, political_democracy

THREE_FACTORS = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
TWO_FACTORS = "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6"
THREE_WAVES = "f1 =~ a1 + b1 + c1 + d1\nf2 =~ a2 + b2 + c2 + d2\nf3 =~ a3 + b3 + c3 + d3"
WAVES = {"f": ["f1", "f2", "f3"]}
FIVE_ITEMS = "f =~ y1 + y2 + y3 + y4 + y5"


def schools():
    """Holzinger and Swineford (1939), with a made-up third grouping."""
    data = _schools().copy()
    data["third"] = np.resize(["c", "a", "b"], len(data))
    return data


@cache
def _schools():
    return holzinger39.get_data().reset_index(drop=True)


def democracy():
    """Bollen (1989)."""
    return political_democracy.get_data().reset_index(drop=True)


def survey(groups=4, n=300, seed=0, loadings=(0.8, 0.7, 0.6, 0.75, 0.65)):
    """One invariant factor whose mean in group g is g / 4."""
    random = np.random.default_rng(seed)
    group = np.arange(groups).repeat(n)
    factor = group / 4 + random.normal(size=len(group)) * (1 + group % 2 / 5)
    items = 3 + np.outer(factor, loadings) + random.normal(0, 0.6, (len(group), len(loadings)))
    data = pd.DataFrame(items, columns=[f"y{k + 1}" for k in range(len(loadings))])
    return data.assign(country=[f"g{g}" for g in group])


def panel(n=400, seed=1):
    """Four invariant items on three occasions, whose factor means are 0, 0.3 and 0.6."""
    random = np.random.default_rng(seed)
    trait, specific = random.normal(size=(n, 1)), random.normal(0, 0.3, (n, 4))
    slope = random.normal(0.3, 0.4, (n, 1))
    columns = {"sex": np.resize(["f", "m"], n)}
    for wave in range(3):
        factor = slope * wave + 0.8 * trait + random.normal(0, 0.4, (n, 1))
        items = 2 + factor * [1, 0.8, 0.9, 0.7] + specific + random.normal(0, 0.5, (n, 4))
        columns |= {f"{item}{wave + 1}": values for item, values in zip("abcd", items.T, strict=True)}
    return pd.DataFrame(columns)
