"""Refreshes lavaan.json. Needs Rscript with lavaan and jsonlite: python tests/reference/make.py"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

import datasets  # noqa: E402
from cases import CASES, LADDERS  # noqa: E402

with tempfile.TemporaryDirectory() as folder:
    for name in {case["data"] for case in CASES.values()}:
        getattr(datasets, name)().to_csv(Path(folder, f"{name}.csv"), index=False)
    Path(folder, "cases.json").write_text(json.dumps(CASES | LADDERS))
    subprocess.run(["Rscript", HERE / "fit.R", folder], check=True)
    shutil.copy(Path(folder, "lavaan.json"), HERE)
