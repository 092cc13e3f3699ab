import json

import numpy as np
import pandas as pd
import pytest

from harness.cli.main import main
from harness.records.run import Run, Status
from harness.settings.decision import DecisionSettings
from harness.verdict.judge import judge


@pytest.fixture
def runs_of():
    """Healthy runs with 2% of noise about each algorithm's (epr, atp, urv)."""

    def build(repeats=10, **algorithms):
        rng = np.random.default_rng(0)
        rows = [
            Run(
                name,
                repeat,
                Status.OK,
                epr=epr * rng.lognormal(0, 0.02),
                atp=atp * rng.lognormal(0, 0.02),
                urv=urv,
                baseline_epr=1.0,
            ).row()
            for repeat in range(repeats)
            for name, (epr, atp, urv) in algorithms.items()
        ]
        return pd.DataFrame(rows).astype({"urv": float})

    return build


@pytest.fixture
def runs(runs_of):
    return runs_of(lm=(0.05, 0.2, 9e5), adam=(0.2, 0.5, 2e4), gd=(0.4, 2.0, 3e4))


@pytest.fixture
def judged():
    return lambda runs, **settings: judge(runs, DecisionSettings.checked(settings))


@pytest.fixture
def decided(capsys):
    def run(*arguments, status=0):
        assert main(["decide", *arguments, "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run
