"""Studies made of invented runs, so that nothing needs training."""

import json
from itertools import count

import numpy as np
import pandas as pd
import pytest

from harness.common.files import csv_text
from harness.records.run import HISTORY_COLUMNS, Run, Status
from harness.settings.defaults import algorithm_definitions
from harness.settings.migration import FORMAT
from harness.settings.study import Settings
from harness.study.config_file import settings_text
from harness.study.stored import Study

# Each algorithm's typical error, seconds and bytes.
USUAL = {"lm": (0.05, 0.2, 9e5), "adam": (0.2, 0.5, 2e4), "gd": (0.4, 2.0, 3e4)}
HOSTILE = "</td><script>alert(1)</script> *a* _b_ [c](d) `e` | <img src=//host/x> &amp; \\ $f$"
_HASHES = map(str, count())


def run_of(name, repeat, typical, rng):
    if isinstance(typical, str):
        return Run(name, repeat, Status.FAILED, message=typical)
    epr, atp = (value * rng.lognormal(0, 0.03) for value in typical[:2])
    measures = {"epr": epr, "atp": atp, "urv": typical[2], "cpu_seconds": atp, "operations": 1e9}
    return Run(name, repeat, Status.OK, "patience", 64, **measures, evaluations=70, hardware="cpu")


def history_of(runs):
    epochs, parts = np.arange(65), [pd.DataFrame(columns=HISTORY_COLUMNS)]
    for run in runs[runs["status"] == "ok"].itertuples():
        error = run.epr + np.exp(-epochs / 8)
        columns = [run.algorithm, run.repeat, epochs, run.atp * (epochs + 1) / 65, error / 2, error]
        parts.append(pd.DataFrame(dict(zip(HISTORY_COLUMNS, columns, strict=True))))
    return pd.concat(parts, ignore_index=True)


def environment_of(names, rows, parameters, target, data):
    packaged = algorithm_definitions()
    column = {"name": target, "role": "target", "missing": 0, "detail": target}
    return {
        "format": FORMAT,
        "versions": {"python": "3", "trainpick": "0"},
        "hardware": {"processor": "cpu", "cores": 2, "system": "Linux", "device": "cpu"},
        "threads": 1,
        "data": {
            "hash": next(_HASHES) if data is None else data,
            "rows": rows,
            "task": "regression",
            "targets": [target],
            "columns": [column],
            "notes": [target],
            "split": {"training": rows, "selection": 200, "test": 200},
        },
        "network": {
            "inputs": parameters // 12,
            "outputs": 1,
            "parameters": parameters,
            "objective": "autograd",
        },
        "identity": {"algorithm": {name: packaged.get(name, packaged["lm"]) for name in names}},
    }


def invented(algorithms=USUAL, *, rows=600, parameters=61, target="price", data=None, **changes):
    """An algorithm given as text always fails with that message."""
    given = {"dataset": "houses", "algorithms": list(algorithms), "loss": {"name": "mse"}}
    given |= {"model": {"hidden": [10], "activation": "tanh"}, "regularization": {"name": "none"}}
    settings = Settings.of(given | {"repeats": 6} | changes)
    rng = np.random.default_rng(parameters if data else 0)
    repeats = range(6 if settings.repeats == "auto" else settings.repeats)
    runs = pd.DataFrame(
        run_of(name, repeat, typical, rng).row()
        for repeat in repeats
        for name, typical in algorithms.items()
    ).astype({"status": str})
    environment = environment_of(algorithms, rows, parameters, target, data)
    return Study(settings, environment, runs, lambda: history_of(runs), None)


@pytest.fixture(scope="session")
def study_of():
    return invented


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture
def stored():
    def store(study, folder):
        folder.mkdir(parents=True)
        (folder / "config.yaml").write_text(settings_text(study.settings), "utf-8")
        (folder / "environment.json").write_text(json.dumps(study.environment))
        (folder / "runs.csv").write_text(csv_text(study.runs), "utf-8")
        (folder / "history.csv").write_text(csv_text(study.history))
        return folder

    return store


def troubled():
    study = invented(USUAL | {"mine": f"ValueError: {HOSTILE * 3}"}, target=HOSTILE)
    history = study.history
    history.loc[history["algorithm"] == "gd", ["loss", "selection_error"]] = [np.inf, np.nan]
    study.runs.loc[study.runs["algorithm"] == "gd", "status"] = "diverged"
    study.runs.loc[1, "status"] = "missed"
    return study


def twenty():
    names = [f"{'Wide_Name_MMM' * 4 if n == 3 else 'adam_batch'}_{n}" for n in range(20)]
    return invented(
        {name: (0.02 * (n + 1), 3 / (n + 1), 1e4 * 1.3**n) for n, name in enumerate(names)}
    )


def deciding(*criteria, **more):
    weights = dict.fromkeys(("epr", "atp", "urv")) | dict.fromkeys(criteria, 1)
    return invented(decision={"criteria": list(criteria), "weights": weights, **more})


CASES = {
    "normal": lambda: invented(decision={"limits": {"atp": "1s", "urv": "8GB"}}),
    "mix": lambda: invented(decision={"weights": None}),
    "none feasible": lambda: invented(decision={"limits": {"atp": "1us"}}),
    "paper": lambda: invented(decision={"standardize": "max"}),
    "as good": lambda: invented(USUAL | {"bfgs": (0.05, 0.5, 2e4), "lbfgs": (0.05, 0.5, 2e4)}),
    "not settled": lambda: invented(repeats=3),
    "troubled": troubled,
    "twenty": twenty,
    "all failed": lambda: invented({"lm": "Error: a", "gd": "Error: b"}),
    "one of each": lambda: invented({"lm": USUAL["lm"]}, repeats=1),
    "no error": lambda: invented({"lm": (0, 1, 1e3), "gd": (0, 400, 1e3)}),
    "extremes": lambda: invented({"lm": (1e-30, 1e-7, 1), "gd": (1e250, 1e5, 1e13)}),
    "one criterion": lambda: deciding("atp"),
    "larger is better": lambda: deciding(
        "epr", "atp", larger_is_better={"epr": 1}, limits={"epr": 0.1}
    ),
    "six criteria": lambda: deciding(
        "epr", "atp", "urv", "cpu_seconds", "operations", "failure_rate"
    ),
}


@pytest.fixture(scope="session", params=CASES)
def any_study(request):
    return CASES[request.param]()


@pytest.fixture(scope="session")
def grid():
    """A sweep over sizes, in which lm wins the small problems and sits out the largest."""
    return {
        f"data.inputs={parameters},data.rows={rows}": invented(
            {"lbfgs": (0.06, 0.3, 5e4), "adam": (0.2, 0.1, 2e4)}
            | (
                {"lm": (0.01, 0.2, 6e4) if rows < 1000 else (0.055, 90, 6e4)}
                if rows < 10**6
                else {}
            ),
            rows=rows,
            parameters=parameters,
        )
        for parameters in (61, 16_033)
        for rows in (60, 6000, 10**6)
    }
