"""How many test rows of each class the saved model finds, which one error rate can hide."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from harness.data.encode.encoder import Encoder
from harness.data.values.cells import shown
from harness.model.outputs import outputs_of
from harness.study.plan import Plan

Recall = dict[str, list[dict[str, Any]]]  # for each target, its classes: label, found and rows
_MOST_SHOWN = 6


def recall_of(plan: Plan, network: nn.Module, encoder: Encoder, rows: np.ndarray) -> Recall:
    """The counts for the classes that `rows` have; none for regression."""
    if not encoder.heads:
        return {}
    table, dtype, scorer = plan.table, plan.settings.dtype, plan.scorer(encoder)
    inputs = (torch.from_numpy(encoder.inputs(table, each, dtype)) for each in plan.pieces(rows))
    outputs = np.vstack([outputs_of(network, each) for each in inputs])
    counts = scorer.recalls(outputs, encoder.outputs(table, rows, dtype))
    return {
        target.form.name: [
            {"label": label, "found": found, "rows": total}
            for label, (found, total) in zip(target.form.labels, each.tolist(), strict=True)
            if total
        ]
        for target, each in zip(encoder.targets, counts, strict=True)
    }


def recall_lines(recall: Recall, is_balanced: bool) -> Iterator[str]:
    """A line for each target, with its worst classes first."""
    for target, classes in recall.items():
        ranked = sorted(classes, key=_share)
        parts = [
            f"{shown(each['label'])} {_share(each):.0%} ({each['found']:,} of {each['rows']:,})"
            for each in ranked[:_MOST_SHOWN]
        ]
        if rest := ranked[_MOST_SHOWN:]:
            parts.append(f"{len(rest):,} more at {_share(rest[0]):.0%} or above")
        line = f"The model's recall by class of {shown(target)}, on test rows: {', '.join(parts)}."
        is_rare = 3 * ranked[0]["rows"] < max(each["rows"] for each in ranked)
        if is_rare and _share(ranked[0]) < 0.8 and not is_balanced:
            line += " epr.kind=balanced finds more of a rare class."
        yield line


def _share(counts: dict[str, Any]) -> float:
    return counts["found"] / counts["rows"]
