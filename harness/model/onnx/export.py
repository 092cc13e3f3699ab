"""The whole graph: the inputs' encoding, the networks as torch exports them, and the outputs."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import onnx
import torch

from harness.common.errors import InputError
from harness.data.encode.targets import Target
from harness.model.onnx.graph import OPSET, Graph
from harness.model.onnx.inputs import encoded_inputs
from harness.model.outputs import SOFTMAX_TRACE
from harness.model.saved import Model
from harness.settings.loss import LOGIT_LOSSES


def to_onnx(model: Model) -> onnx.ModelProto:
    """An input for each column that the model uses, and an output for each of `predict`'s."""
    graph, encoder = Graph(), model.encoder
    inputs = encoded_inputs(graph, encoder)
    outputs = graph("Flatten", graph.through(_exported_network(model), inputs))
    ends = np.cumsum([0, *(encoder.heads or [1] * len(encoder.targets))])
    for place, (target, suffix) in enumerate(zip(encoder.targets, encoder.suffixes, strict=True)):
        head = graph("Slice", outputs, ends[[place]], ends[[place + 1]], [1])
        if encoder.heads:
            chances = _chances(graph, head, encoder.heads[place], model.origin["loss"])
            _give_classes(graph, target, chances, suffix)
        else:
            values = graph("Add", graph("Mul", head, target.deviation), target.mean)
            graph.output(f"prediction{suffix}", graph("Clip", values, *target.bounds), float)
    whole = graph.model()
    if both := {each.name for each in whole.graph.input} & {
        each.name for each in whole.graph.output
    }:
        raise InputError(
            f"the column {min(both)!r} has the name of an output; rename it and train again"
        )
    return whole


def _exported_network(model: Model) -> onnx.ModelProto:
    """In float32, which every runtime has all the operations for."""
    network = deepcopy(model.network).float().eval()
    sample = torch.zeros(3, model.encoder.widths[0], dtype=torch.float32)
    try:
        with _quietly():
            program = torch.onnx.export(
                network,
                (sample,),
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"torch cannot export this network to ONNX: {cause}") from error
    assert program is not None
    return program.model_proto


def _chances(graph: Graph, head: str, width: int, loss: str) -> str:
    """A column for every class, as `probabilities_of` gives them."""
    if width == 1:
        second = graph("Sigmoid", head) if loss in LOGIT_LOSSES else graph("Clip", head, 0.0, 1.0)
        return graph("Concat", graph("Sub", 1.0, second), second, axis=1)
    chances = graph("Softmax", head)
    if loss in LOGIT_LOSSES:
        return chances
    shares = graph("Add", graph("Max", head, 0.0), graph("Mul", chances, SOFTMAX_TRACE))
    return graph("Div", shares, graph("ReduceSum", shares, [1]))


def _give_classes(graph: Graph, target: Target, chances: str, suffix: str) -> None:
    labels = np.array(target.form.labels)
    if labels.dtype.kind == "U":
        labels = np.array(list(map(str, target.form.labels)), object)
    chosen = graph("ArgMax", graph("Mul", chances, target.class_weights or 1.0), axis=1)
    graph.output(f"prediction{suffix}", graph("Gather", labels, chosen), labels.dtype)
    for place, label in enumerate(target.form.labels):
        graph.output(
            f"probability{suffix}_{label}", graph("Gather", chances, [place], axis=1), float
        )


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on libraries that have nothing to do with this network."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
