"""Quick studies, in this process or through the command."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd

from harness import compare
from support import ROOT

REPEATABLE = ["algorithm", "repeat", "status", "stop_reason", "epochs", "epr", "urv", "tuned"]
COMMAND = [sys.executable, "-c", "from harness.cli.main import main; raise SystemExit(main())"]
# The root comes first, so that no folder of tests hides a package.
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}


def houses(rows=150, seed=0):
    random = np.random.default_rng(seed)
    area, age = random.uniform(40, 200, rows), random.uniform(0, 80, rows)
    town = random.choice(["north", "south", "east"], rows)
    price = 2000 * area - 500 * age + 4e4 * (town == "north") + random.normal(0, 5e3, rows)
    return pd.DataFrame({"area": area, "age": age, "town": town, "price": price})


def quick(table=None, **settings):
    defaults = {"algorithms": ["lbfgs", "adam"], "repeats": 2, "hidden": [4], "workers": 0}
    defaults |= {"stop": {"max_epochs": 15}, "folds": 2, "progress": False}
    if "model" in settings:
        del defaults["hidden"]
    return compare(
        houses() if table is None and "dataset" not in settings else table, **defaults | settings
    )


def repeatable(runs):
    """The columns that the seed alone decides, in a fixed order."""
    return runs[REPEATABLE].sort_values(["repeat", "algorithm"]).to_dict("records")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def trainpick(*arguments, cwd):
    words = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        words, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=300
    )
