"""A study's saved model: trained by the pick on all the rows, and examined on held-out ones."""

import json
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from harness.common.deadline import Deadline
from harness.common.errors import InputError
from harness.common.files import CARD_FORMAT
from harness.common.user_code import plain
from harness.model.architecture import build_network, describe
from harness.model.saved import Model, rebuilt
from harness.study.modelling.examining import Trial, examine
from harness.study.modelling.members import Ensemble, MemberTraining
from harness.study.modelling.workshop import Workshop
from harness.study.plans.base import Plan
from harness.study.plans.table import TablePlan
from harness.verdict.results import Results

_TRAINING_SHARE = 0.75  # of the time left; the rest is for the card


def stored_model(folder: Path, plan: Plan, study: Results) -> Model | None:
    """The model in `folder`, if it is the very one that the study would train."""

    def new_network(_: dict[str, Any], widths: Sequence[int]) -> nn.Module:
        return build_network(plan.settings.model, widths[0], widths[1])

    try:
        model = rebuilt(folder, new_network)
    except (InputError, OSError):
        return None
    is_same = model.card and model.origin.get("digest") == _digest(study)
    return model if is_same and isinstance(model, Model) else None


def final_model(workshop: Workshop, study: Results, deadline: Deadline) -> Model:
    """Train the pick's model, and give it its card."""
    assert study.pick is not None
    training = MemberTraining(workshop, study, study.pick)
    saved, examined = _ensembles(workshop.plan, training, deadline.part(_TRAINING_SHARE))
    figures, spreads, lacks_time = examine(workshop, examined.encoder, examined.trials, deadline)
    settings, is_hurried = study.settings, training.is_hurried or lacks_time
    card = {
        "format": CARD_FORMAT,
        "algorithm": study.pick,
        "networks": len(saved.members),
        "held_out": {"time": "latest", "given": "given"}.get(settings.split.method, "folds"),
        "hurried": is_hurried,
        "needs_code": describe(saved.members[0].network) is None,
    }
    origin = origin_of(study, [each.fitted.seed for each in saved.members])
    origin["digest"] = None if is_hurried else _digest(study)
    return Model(saved.network(), saved.encoder, origin, card | figures, spreads)


def origin_of(study: Results, seeds: list[int]) -> dict[str, Any]:
    """How the pick's networks were made."""
    assert study.pick is not None
    model = study.settings.model
    return {
        "algorithm": study.pick,
        "settings": study.environment["identity"]["algorithm"][study.pick],
        "tuned": study.commonest_tuning(study.pick)[0],
        "seeds": seeds,
        "loss": study.settings.loss.kind,
        "dtype": study.settings.dtype,
        "builder": plain(model.builder),
        "builder_arguments": plain(model.arguments()) if model.builder else {},
    }


def _ensembles(
    plan: TablePlan, training: MemberTraining, deadline: Deadline
) -> tuple[Ensemble, Ensemble]:
    """The one to save, and the one whose trials give the card."""
    split, rows = plan.settings.split, np.arange(plan.table.rows)
    if not split.has_fixed_test_rows:
        whole = training.ensemble(rows, deadline, needs_trials=True)
        return whole, whole
    # Folds would show neither a forecast's error nor that on the user's own test rows.
    test, is_given = plan.split(0).test, split.method == "given"
    others = np.setdiff1d(rows, test)
    tested = training.ensemble(others, deadline.part(1 if is_given else 0.5), needs_trials=False)
    tested = tested._replace(trials=[Trial(tested.network(), others, test)])
    return tested if is_given else training.ensemble(rows, deadline, needs_trials=False), tested


def _digest(study: Results) -> str:
    """A hash of all that determines the model."""
    assert study.pick is not None
    identity, settings = study.environment["identity"], study.settings
    own = identity | {"algorithm": [study.pick, identity["algorithm"][study.pick]]}
    causes = [own, study.commonest_tuning(study.pick)[0], settings.final, settings.folds]
    return sha256(json.dumps(causes, sort_keys=True).encode()).hexdigest()[:12]
