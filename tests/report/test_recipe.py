"""The call that a report prints is run, on real studies."""

import pytest
import torch

from harness import load_study
from harness.report.publish import write_reports
from harness.report.wording.recipe import training_call
from harness.settings.study import Settings
from harness.study.conduct import conduct
from harness.study.measure.trainer import Trainer
from harness.study.plans.planning import plan_of
from harness.study.progress import Progress

DEFINITIONS = {
    "short": {"_target_": "lbfgs", "memory": 2},
    "staged": {"shares": {"adam": 0.5, "short": 0.5}, "period": 4},
    "foreign": {"_target_": "torch.optim.RMSprop", "alpha": 0.9},
}


@pytest.mark.parametrize("name", ["adam", *DEFINITIONS])
@pytest.mark.slow
def test_the_call_repeats_the_studys_training(name, tmp_path):
    given = {
        "dataset": "sine",
        "algorithms": [name],
        "algorithm": DEFINITIONS,
        "repeats": 1,
        "workers": 0,
        "loss": {"name": "minkowski", "p": 1.2},
        "regularization": {"name": "l2", "weight": 0.01},
        "stop": {"max_epochs": 6},
    }
    plan = plan_of(Settings.of(given))
    study = conduct(plan, tmp_path / "study", Progress(shown=False))
    problem = plan.repeat(0)
    trainer = Trainer(problem, plan.recipe, torch.device("cpu"))
    names = ("model", "x", "y", "x_selection", "y_selection")
    scope = dict(
        zip(names, (trainer.network(), *trainer.training, *trainer.selection), strict=True)
    )
    # The order of the batches is all that the call leaves to chance.
    call = training_call(study, name).removesuffix(")") + f"seed={problem.seed})"
    exec(call, scope)
    assert scope["training"].loss == pytest.approx(study.runs["loss"][0], rel=1e-5)

    write_reports(study)
    write_reports(load_study(study.folder), tmp_path / "again")
    for page in ("report.html", "report.md"):
        assert (tmp_path / "again" / page).read_bytes() == (study.folder / page).read_bytes()
