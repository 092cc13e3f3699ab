"""Whole studies of problems without a table."""

import pickle

import pytest
import torch
from torch import nn

from harness import InputError, Problem, compare, load_model, load_study
from harness.problems.poisson import poisson
from support.problems import decay
from support.studies import repeatable, trainpick

pytestmark = pytest.mark.slow


def brief(problem, **settings):
    defaults = {"algorithms": ["lbfgs", "adam"], "repeats": 2, "workers": 0, "progress": False}
    return compare(problem=problem, **defaults | {"stop": {"max_epochs": 20}} | settings)


def test_the_default_study_of_poisson_picks_an_error_under_a_millionth(tmp_path):
    done = trainpick("run", "problem=poisson", "--out", "study", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    study = load_study(tmp_path / "study")
    assert "ssbroyden" in set(study.runs["algorithm"])
    assert study.runs["epr"][study.runs["algorithm"] == study.pick].max() < 1e-6
    error = poisson().error(load_model(tmp_path / "study").network)
    assert error == pytest.approx(study.card["targets"]["problem"]["error"], rel=1e-4)
    refused = trainpick("predict", "study", "rows.csv", cwd=tmp_path)
    assert (refused.returncode, "load_model" in refused.stderr) == (2, True)


def test_workers_give_what_this_process_does_and_the_model_is_the_best_run(device):
    problem = poisson(points=20, hidden=[5], device=device)
    here, there = (brief(problem, workers=count, device=device) for count in (0, 2))
    assert repeatable(here.runs) == repeatable(there.runs)
    assert set(here.runs["status"]) == {"ok"}
    assert (here.runs[["atp", "urv", "operations"]] > 0).all(axis=None)
    best = here.runs[here.runs["algorithm"] == here.pick].sort_values("loss").iloc[0]
    network = pickle.loads(pickle.dumps(here)).model.network.to(device)
    assert problem.error(network) == pytest.approx(best["epr"])


def test_your_own_function_through_hydra_with_its_arguments(tmp_path):
    words = ["problem._target_=support.problems.decay", "problem.by=loss", "stop.max_epochs=20"]
    done = trainpick("run", *words, "repeats=2", "dtype=float64", "--out", "s", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    first = load_study(tmp_path / "s").runs
    assert "lm" not in set(first["algorithm"])
    assert load_model(tmp_path / "s").network[0].weight.dtype == torch.float64
    assert trainpick("run", "s", "repeats=3", cwd=tmp_path).returncode == 0
    assert load_study(tmp_path / "s").runs["atp"][: len(first)].tolist() == first["atp"].tolist()
    assert "problem.rate was" in trainpick("run", "s", "problem.rate=2", cwd=tmp_path).stderr


def test_resuming_notices_other_points_and_other_constants(tmp_path):
    first = brief(decay(), out=tmp_path)
    assert brief(decay(), out=tmp_path).runs["atp"].tolist() == first.runs["atp"].tolist()
    for changed in (decay(points=21), decay(rate=1.0001)):
        with pytest.raises(InputError, match="holds a different study"):
            brief(changed, out=tmp_path)


def test_the_callers_default_dtype_reaches_the_workers():
    torch.set_default_dtype(torch.float64)
    try:
        study = brief(decay(), workers=1)
    finally:
        torch.set_default_dtype(torch.float32)
    assert (study.settings.dtype, set(study.runs["status"])) == ("float64", {"ok"})


def test_a_measure_is_a_function_of_the_network():
    study = brief(decay(), measures={"start": lambda net: net(torch.zeros(1, 1))})
    assert study.runs["start"][study.runs["algorithm"] == "lbfgs"].tolist() == pytest.approx(
        [1, 1], abs=0.01
    )


def test_repeats_from_one_and_the_same_start_come_with_a_warning(tmp_path):
    network = decay().model()
    for name, build in {"same": lambda: network, "new": decay().model}.items():
        brief(changed(model=build), out=tmp_path / name)
        report = (tmp_path / name / "report.md").read_text("utf-8")
        assert ("Warning:** The problem's model always" in report) == (name == "same")


def changed(**functions):
    return Problem(**decay().functions() | functions)


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        ("poison", {}, "did you mean 'poisson'"),
        (decay(by="loss"), {"algorithms": ["lm"]}, "lm needs residuals"),
        (decay(), {"hidden": [3]}, "model is a setting for data"),
        (decay(), {"loss": "sse"}, "loss is a setting for data"),
        (decay(), {"table": torch.ones(9, 2)}, "data or a problem, not both"),
        (lambda: 3, {}, "must give a Problem"),
        (changed(error=lambda net: net(torch.ones(3, 1))), {}, "must return one number"),
        (changed(error=lambda net: -1), {}, "must not be negative"),
        (changed(residuals=lambda net: net(torch.ones(3, 2))), {}, "failed: RuntimeError: mat1"),
    ],
)
def test_bad_input_is_refused_before_any_run(problem, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        brief(problem, out=tmp_path / "study", **settings)
    assert not (tmp_path / "study").exists()


def test_a_problem_needs_a_builder_and_one_function():
    with pytest.raises(InputError, match="builds the module anew"):
        changed(model=nn.Linear(1, 1))
    with pytest.raises(InputError, match="either loss or residuals"):
        changed(loss=print)
