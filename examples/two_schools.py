"""Do nine ability tests measure the same things in two schools? Data from Holzinger and Swineford (1939)."""

from semopy.examples import holzinger39

import invariance_ext as ie

MODEL = """
visual  =~ x1 + x2 + x3
textual =~ x4 + x5 + x6
speed   =~ x7 + x8 + x9
"""
data = holzinger39.get_data()

print(ie.ladder(MODEL, data, group="school").summary())

# The scalar step strains most on the intercepts of x3 and x7, so let those two differ.
partial = ie.ladder(MODEL, data, group="school", group_partial=["x3 ~ 1", "x7 ~ 1"], levels=["metric", "scalar"])
print("\nWith two intercepts free:", partial.conclusion)
