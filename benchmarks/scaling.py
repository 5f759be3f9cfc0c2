"""Time and peak memory of the four-level ladder as the job grows: python benchmarks/scaling.py

Each size runs in a process of its own, whose peak includes the data and every import.
"""

import resource
import subprocess
import sys
import time

from surveys import survey

import invariance_ext as ie

ROBUST = {"estimator": "MLR", "missing": "fiml"}
# Groups, rows per group, factors and items per factor; then the options.
JOBS = [
    *(((groups, 1000, 2, 5), {}) for groups in (100, 250, 500, 1000, 2000)),
    ((30, 1000, 4, 5), ROBUST),
    ((30, 10_000, 4, 5), ROBUST),
]


def measure(shape, options):
    model, data = survey(*shape, seed=2027, missing=0.075 * bool(options))
    patterns = len(data.isna().drop_duplicates())
    ladder, started = ie.ladder, time.perf_counter()
    assert ladder(model, data, group="country", **options).converged
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    method = "MLR + FIML" if options else "ML"
    print(
        f"| {method} | {shape[0]:,} | {len(data):,} | {shape[2] * shape[3]} | {patterns:,} "
        f"| {seconds:.2f} | {peak:,.0f} |"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*JOBS[int(sys.argv[1])])
    else:
        print("| Method | Groups | Rows | Items | Patterns | Seconds | Peak memory (MiB) |")
        print("|---|--:|--:|--:|--:|--:|--:|", flush=True)
        for number in range(len(JOBS)):
            subprocess.run([sys.executable, __file__, str(number)], check=True)
