"""The library neither depends on its caller's global state nor changes it, and results pickle."""

import copy
import decimal
import os
import pickle
import subprocess
import sys

import pandas as pd
import pytest
import torch

from harness import Stop, load_model, load_study, train
from support.studies import ENVIRONMENT, houses, quick, repeatable

SCRIPT = """
import logging, multiprocessing, os, random, signal, sys, warnings
import numpy, omegaconf.basecontainer, pandas, scipy.optimize, scipy.stats, sklearn.datasets, torch

def state():
    return {
        "path": list(sys.path), "argv": list(sys.argv), "cwd": os.getcwd(),
        "environment": dict(os.environ), "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "resolvers": set(omegaconf.basecontainer.BaseContainer._resolvers),
        "pandas": repr(pandas.options.d), "numpy": numpy.geterr(), "random": random.getstate(),
        "signals": [signal.getsignal(each) for each in signal.valid_signals()],
        "start method": multiprocessing.get_start_method(allow_none=True),
        "streams": (sys.stdin, sys.stdout, sys.stderr, sys.excepthook),
    }

before = state()
from harness import load_model, load_study
from support.studies import houses, quick
for workers in (0, 1):
    study = quick(model={"_target_": "mine.build"}, workers=workers, out=str(workers))
    assert set(study.runs["status"]) == {"ok"}, study.runs["message"].tolist()
repr(load_study("1")), load_model("1").predict(houses())
print({key: value for key, value in state().items() if value != before[key]})
"""


@pytest.mark.slow
def test_a_study_changes_no_global_state(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/script.py").write_text(SCRIPT)
    (tmp_path / "layers.py").write_text("from torch.nn import Linear")
    (tmp_path / "mine.py").write_text(
        "def build(inputs, outputs):\n    import layers\n    return layers.Linear(inputs, outputs)"
    )
    command = [sys.executable, "scripts/script.py"]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == "{}\n", done.stderr


@pytest.mark.filterwarnings("error")
def test_the_callers_options_change_no_result(tmp_path):
    settings = {"limits": {"urv": "123.456MB"}, "weights": {"epr": 1}}
    expected = quick(**settings)
    options = "display.precision", 1, "display.max_rows", 2, "mode.string_storage", "python"
    with pd.option_context(*options), decimal.localcontext(prec=2):
        quick(out=tmp_path, **settings)
        study = load_study(tmp_path)
        assert study.verdict.to_dict()["limits"] == {"urv": 123_456_000}
        assert repeatable(study.runs) == repeatable(expected.runs)
        assert study.model.predict(houses()).equals(expected.model.predict(houses()))


def test_a_loaded_study_is_whole_after_the_working_folder_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = quick(out="study")
    study = load_study("study")
    os.chdir("study")
    assert len(study.history) == len(expected.history)
    assert study.model.predict(houses()).equals(expected.model.predict(houses()))


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.slow
def test_every_result_can_be_copied_and_pickled(copied, tmp_path):
    study = quick(model=lambda inputs, outputs: torch.nn.Linear(inputs, outputs), out=tmp_path)
    predicted = study.model.predict(houses())
    for original in (study, load_study(tmp_path)):
        twin = copied(original)
        assert twin.runs.equals(original.runs) and twin.runs is not original.runs
        assert twin.history.equals(original.history)
        assert repr(twin) == repr(original)
        assert twin.model.predict(houses()).equals(predicted)
    for model in (study.model, load_model(tmp_path)):
        assert copied(model).predict(houses()).equals(predicted)
    for result in (study.decision, study.verdict):
        assert copied(result).to_dict() == result.to_dict()
    x = torch.randn(20, 2)
    training = train(torch.nn.Linear(2, 1), x, x[:, :1], "lm", stop=Stop(max_epochs=2))
    assert copied(training).loss == training.loss
    assert pd.DataFrame(copied(training).history).equals(pd.DataFrame(training.history))
