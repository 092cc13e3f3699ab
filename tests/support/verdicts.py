"""Invented runs, and verdicts on them."""

import json
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd

from harness.cli.main import main
from harness.records.run import Run, Status
from harness.settings.decision import DecisionSettings
from harness.verdict.judge import judge


def runs_of(repeats=10, noise=0.02, **algorithms):
    """Healthy runs with log-normal noise about each algorithm's (epr, atp, urv)."""
    rng = np.random.default_rng(0)
    rows = [
        Run(
            name,
            repeat,
            Status.OK,
            epr=epr * rng.lognormal(0, noise),
            atp=atp * rng.lognormal(0, 0.02),
            urv=urv,
            baseline_epr=1.0,
        ).row()
        for repeat in range(repeats)
        for name, (epr, atp, urv) in algorithms.items()
    ]
    return pd.DataFrame(rows).astype({"urv": float})


def runs_with(**errors):
    """Runs with exactly these errors, repeat by repeat, and no other difference."""
    runs = runs_of(len(next(iter(errors.values()))), **dict.fromkeys(errors, (1, 1, 1)))
    return runs.assign(epr=np.transpose(list(errors.values())).ravel() * 1.0, atp=1.0)


def usual_runs():
    return runs_of(lm=(0.05, 0.2, 9e5), adam=(0.2, 0.5, 2e4), gd=(0.4, 2.0, 3e4))


def judged(runs, scoring=None, **settings):
    return judge(runs, DecisionSettings.checked(settings), scoring)


def decided(*arguments, status=0):
    """What `trainpick decide --json` prints."""
    with redirect_stdout(StringIO()) as output:
        assert main(["decide", *map(str, arguments), "--json"]) == status
    return json.loads(output.getvalue())
