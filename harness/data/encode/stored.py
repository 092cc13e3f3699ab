"""An encoder's columns as plain data, in every format that has been released."""

from collections.abc import Mapping
from typing import Any

from harness.data.columns.column import PERCENTAGE_POINTS, Form
from harness.data.encode.features import Feature
from harness.data.encode.novelty import MARGIN
from harness.data.encode.ramps import Ramps
from harness.data.encode.targets import Target
from harness.data.screen.wild import Fences

FORMAT = 2


def restored_feature(stored: Mapping[str, Any]) -> Feature:
    fields = _restored(stored)
    fences, ramps = Fences(*fields.pop("fences", ())), Ramps(*map(tuple, fields.pop("ramps", ())))
    return Feature(fences=fences, ramps=ramps, **fields)


def restored_target(stored: Mapping[str, Any]) -> Target:
    return Target(**_restored(stored))


def migrated(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """A stored encoder of any earlier format in today's, meaning what it did."""
    return _from_format_1(stored) if stored["format"] == 1 else stored


def _restored(stored: Mapping[str, Any]) -> dict[str, Any]:
    return _with_tuples(stored) | {"form": Form(**_with_tuples(stored["form"]))}


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in stored.items()}


def _from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has no tick boxes, fences or bounds, and kept neither ranges nor gaps."""
    # It called a value far at this many deviations, which none of its training rows can reach.
    far = max(20, stored.get("training_rows", 0) ** 0.5)

    def as_target(mean: float, deviation: float, cycles: list[str], **form: Any) -> dict[str, Any]:
        if form["unit"] == "%":
            form["unit"] = PERCENTAGE_POINTS
        if form["kind"] == "date" and not form["order"]:
            form["zone"] = "UTC"  # it applied the offsets of ISO dates, and of no others
        return {"form": form, "mean": mean, "deviation": deviation}

    def as_input(column: Mapping[str, Any]) -> dict[str, Any]:
        mean, reach = column["mean"], far * column["deviation"] / (1 + 2 * MARGIN)
        span = [mean - reach, mean + reach] if reach else None
        return as_target(**column) | {"cycles": column["cycles"], "span": span, "missing_share": 1}

    return {
        **stored,
        "format": 2,
        "inputs": [as_input(column) for column in stored["inputs"]],
        "targets": [as_target(**column) for column in stored["targets"]],
    }
