"""Time and peak memory as the groups multiply: python benchmarks/scaling.py

Each size runs in a process of its own, whose peak includes the data and every import.
"""

import resource
import subprocess
import sys
import time

from surveys import survey

import invariance_ext as ie

GROUPS = (100, 250, 500, 1000, 2000)


def measure(groups):
    model, data = survey(groups, 1000, 2, 5, seed=2027)
    ladder, started = ie.ladder, time.perf_counter()
    assert ladder(model, data, group="country").converged
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"| {groups:,} | {len(data):,} | {seconds:.2f} | {1000 * seconds / groups:.2f} | {peak:,.0f} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(int(sys.argv[1]))
    else:
        print(
            "| Groups | Rows | Seconds | Milliseconds per group | Peak memory (MB) |\n|--:|--:|--:|--:|--:|",
            flush=True,
        )
        for size in GROUPS:
            subprocess.run([sys.executable, __file__, str(size)], check=True)
