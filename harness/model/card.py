"""A model's card: how good it is on rows that its networks did not train on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.data.folds import at_most
from harness.model.metrics import Classes, Numbers

Scored = Mapping[str, Numbers | Classes]  # by target
_SAMPLE_ROWS = 400
_CLEARLY = 2  # standard errors
_BULKY = ("classes", "confusion")


def card_of(
    model: Scored, baselines: Mapping[str, Scored], importance: Mapping[str, float]
) -> dict[str, Any]:
    """The measured part of card.json. All predictions are of the same rows."""
    targets = {}
    for name, own in model.items():
        rivals = {kind: _standing(each[name], own) for kind, each in baselines.items()}
        better = {kind: standing for kind, standing in rivals.items() if standing}
        targets[name] = own.metrics() | {"beaten_by": better} | _sample(own)
    return {
        "rows": len(own.actual),
        "targets": targets,
        "baselines": {
            kind: {name: _brief(each.metrics()) for name, each in scored.items()}
            for kind, scored in baselines.items()
        },
        "importance": dict(sorted(importance.items(), key=lambda entry: -entry[1])),
    }


def _standing(rival: Numbers | Classes, own: Numbers | Classes) -> str:
    """How the rival beats the model, if it does, going by the differences row by row."""
    gains = own.losses() - rival.losses()
    if not gains.mean() > 0:
        return ""
    gains /= abs(gains).max()  # or their squares could overflow
    is_clear = gains.mean() * np.sqrt(len(gains) - 1) > _CLEARLY * gains.std()
    return "clearly" if is_clear else "within chance"


def _sample(scored: Numbers | Classes) -> dict[str, Any]:
    """Some rows for a chart of predicted against actual values."""
    if isinstance(scored, Classes):
        return {}
    rows = at_most(_SAMPLE_ROWS, np.arange(scored.actual.size))
    columns = {"actual": scored.actual.ravel(), "predicted": scored.predicted.ravel()}.items()
    return {"sample": {name: [float(f"{v:.9g}") for v in each[rows]] for name, each in columns}}


def _brief(metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metrics.items() if name not in _BULKY}
