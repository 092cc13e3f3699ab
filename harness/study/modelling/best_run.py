"""The model of a study of tensors or of a problem: the network of the pick's best run."""

from typing import Any

import torch

from harness.common.files import CARD_FORMAT
from harness.model.architecture import describe
from harness.model.card import card_of
from harness.model.outputs import outputs_of, set_weights
from harness.model.tensor_model import TensorModel
from harness.records.ledger import Ledger
from harness.study.measure.problem_trainer import network_of
from harness.study.measure.trainer import starting_network
from harness.study.modelling.final import origin_of
from harness.study.plans.base import Plan, seed_of
from harness.study.plans.problem import ProblemPlan
from harness.study.plans.tensors import TensorPlan
from harness.training.seeding import seeded
from harness.verdict.results import Results


def best_run_model(plan: Plan, study: Results, ledger: Ledger) -> TensorModel:
    """The best by its selection error, so that its test error is not flattered by the choice."""
    assert study.pick is not None
    runs = study.runs[study.runs["algorithm"] == study.pick]
    run = runs.loc[runs["selection_error"].astype(float).idxmin()]
    repeat = int(run["repeat"])
    seed, cpu = seed_of(plan.settings, repeat), torch.device("cpu")
    card: dict[str, Any] = {"format": CARD_FORMAT, "algorithm": study.pick, "networks": 1}
    card |= {"hurried": False, "repeat": repeat}
    origin = origin_of(study, [seed]) | {"tuned": run["tuned"], "widths": list(plan.widths)}

    if isinstance(plan, ProblemPlan):
        with seeded(seed, cpu, getattr(torch, plan.settings.dtype)):
            network = network_of(plan.problem).cpu()
        set_weights(network, ledger.weights((repeat, study.pick)))
        figures = {"error": float(run["epr"]), "loss": float(run["loss"]), "beaten_by": {}}
        card |= {"held_out": "problem", "targets": {"problem": figures}}
        return TensorModel(
            network.eval(),
            origin,
            card | {"baselines": {}, "importance": {}, "needs_code": describe(network) is None},
        )

    assert isinstance(plan, TensorPlan)
    test, scorer = plan.repeat(repeat).test, plan.scorer
    x, y = test.arrays()
    network = starting_network(plan.recipe, seed, *plan.widths, torch.from_numpy(x[:2]))
    set_weights(network, ledger.weights((repeat, study.pick)))
    with seeded(seed, cpu):
        scored = scorer.scored(outputs_of(network, torch.from_numpy(x)), y, test.weights)
    origin |= {"classifies": scorer.classifies, "class_axis": scorer.class_axis}
    return TensorModel(
        network,
        origin,
        card
        | {"held_out": "test", "needs_code": describe(network) is None}
        | card_of({"y": scored}, {}, {})
        | {"rows": len(x)},
    )
