"""The networks that a study may have: the one that is named, or the candidates for a table."""

from itertools import pairwise
from typing import Any

from harness.common.errors import InputError
from harness.data.builtin import card
from harness.data.table import Table
from harness.settings.defaults import fallback, network_search
from harness.settings.groups import MOST_PARAMETERS, ModelSettings
from harness.settings.loss import Regularization
from harness.settings.study import Settings

_FEWEST_RAMPS = 3


def networks_for(settings: Settings, table: Table) -> list[Settings]:
    """The settings with each possible network filled in. What the user named is in them all."""
    model = settings.model
    if model.hidden is not None or model.builder is not None or settings.dataset is not None:
        hidden = card(settings.dataset).hidden if settings.dataset and not model.builder else None
        defaults = {key: fallback("model", key) for key in ("activation", "ramps")}
        return [_filled(settings, defaults | {"hidden": hidden}, Regularization(name="none"))]
    search, networks = network_search(), []
    room = search["most_ramps"] // max(1, sum(form.kind != "categorical" for form in table.inputs))
    for each in search["candidates"]:
        if table.rows < each.get("least_rows", 0) or (model.activation and not each["hidden"]):
            continue
        each["ramps"] = min(each["ramps"], room) if room >= _FEWEST_RAMPS else 0
        network = _filled(settings, each, _penalty(each, settings, table.rows))
        if network not in networks:
            networks.append(network)
    return networks


def network_of(settings: Settings) -> dict[str, Any]:
    """All that a choice of network decides, as plain data."""
    shape = settings.model.model_dump(include={"hidden", "activation", "ramps"})
    return shape | {"regularization": settings.regularization.model_dump()}


def parameter_count(model: ModelSettings, inputs: int, outputs: int) -> int:
    """Of a perceptron."""
    widths = [inputs, *(model.hidden or ()), outputs]
    return sum((below + 1) * above for below, above in pairwise(widths))


def check_size(model: ModelSettings, inputs: int, outputs: int) -> None:
    """Refuse a perceptron too large to build."""
    if (size := parameter_count(model, inputs, outputs)) > MOST_PARAMETERS:
        raise InputError(
            f"model.hidden: {size:,} parameters is over the limit of {MOST_PARAMETERS:,}"
        )


def _filled(settings: Settings, network: dict[str, Any], penalty: Regularization) -> Settings:
    model, given = settings.model, settings.regularization
    unset = [key for key in ("hidden", "activation", "ramps") if getattr(model, key) is None]
    return settings.changed(
        model=model.model_copy(update={key: network[key] for key in unset}),
        regularization=penalty if given.name == "auto" else given,
    )


def _penalty(candidate: dict[str, Any], settings: Settings, rows: int) -> Regularization:
    if candidate["penalty"] == "none":
        return Regularization(name="none")
    # The penalty is a prior on the weights, so beside a mean error it fades as the rows grow.
    weight = candidate["strength"] / (1 if settings.loss.name == "sse" else rows)
    given = settings.regularization.model_dump(include={"weight"}, exclude_unset=True)
    return Regularization(
        **{"name": candidate["penalty"], "weight": float(f"{weight:.2g}")} | given
    )
