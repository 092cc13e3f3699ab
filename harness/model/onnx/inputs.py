"""`Encoder`'s work on the inputs, as ONNX nodes. Every value here is rows x some columns."""

import re
from collections.abc import Iterator

import numpy as np

from harness.data.columns.column import PERCENTAGE_POINTS, Form
from harness.data.encode.encoder import FARTHEST, Encoder
from harness.data.encode.features import PERIODS, Feature
from harness.data.values.categories import Label, label_key
from harness.data.values.cells import text_of
from harness.data.values.durations import DURATION_UNITS
from harness.data.values.numbers import read_numbers
from harness.model.onnx.graph import Graph

_UNITS = {"%": "A share, with 15% as 0.15", PERCENTAGE_POINTS: "A percentage, with 15% as 15"}
_UNITS |= dict.fromkeys(DURATION_UNITS, "A duration in seconds")


def encoded_inputs(graph: Graph, encoder: Encoder) -> str:
    """Declare an input for each column, and give the network's inputs."""
    markers = read_numbers(text_of(["", *encoder.missing]), unit="").values
    scaled, extras, ramps = [], [], []
    for feature in encoder.features:
        if feature.form.kind == "categorical":
            extras.append(_categories(graph, feature))
            continue
        values = graph.column(feature.form.name, is_text=False, about=_about(feature.form))
        is_gap = graph("Or", graph("IsNaN", values), graph("IsInf", values))
        for marker in markers[~np.isnan(markers)] if feature.form.kind == "numeric" else ():
            is_gap = graph("Or", is_gap, graph("Equal", values, marker))
        values = graph("Where", is_gap, np.nan, values)
        extras += _extras(graph, feature, values, is_gap)
        if feature.is_scaled:
            scaled.append(_standardized(graph, feature, values, is_gap))
        if knots := feature.ramps.knots:
            rises = graph("Div", graph("Sub", scaled[-1], knots[:-1]), np.diff(knots))
            ramps.append(graph("Sub", graph("Clip", rises, 0.0, 1.0), feature.ramps.means))
    return graph("Concat", *scaled, *extras, *ramps, axis=1)


def _about(form: Form) -> str:
    meaning = "Seconds since 1970" if form.kind == "date" else _UNITS.get(form.unit, "A number")
    if form.order == "clock":
        meaning = "Seconds since midnight"
    return f"{meaning}; NaN if missing."


def _standardized(graph: Graph, feature: Feature, values: str, is_gap: str) -> str:
    factor = 1 / feature.deviation if feature.deviation else 0.0
    scaled = graph("Mul", graph("Sub", values, feature.mean), factor)
    is_unknown = graph("Or", is_gap, _is_wild(graph, feature, values))
    return graph("Clip", graph("Where", is_unknown, 0.0, scaled), -FARTHEST, FARTHEST)


def _is_wild(graph: Graph, feature: Feature, values: str) -> str:
    low, high = (np.nan if fence is None else float(fence) for fence in feature.fences)
    return graph("Or", graph("LessOrEqual", values, low), graph("GreaterOrEqual", values, high))


def _extras(graph: Graph, feature: Feature, values: str, is_gap: str) -> Iterator[str]:
    if feature.is_tick:
        distance = graph("Abs", graph("Sub", values, feature.mean))
        yield graph("Where", graph("LessOrEqual", distance, 1e-6 * abs(feature.mean)), 1.0, -1.0)
    elif feature.flags_wild:
        yield graph.as_double(_is_wild(graph, feature, values))
    elif feature.cycles:
        rates = np.repeat([2 * np.pi / PERIODS[cycle] for cycle in feature.cycles], 2)
        phases = np.resize([0, np.pi / 2], len(rates))  # a sine and a cosine
        angles = graph("Add", graph("Mul", values, rates), phases)
        yield graph("Where", is_gap, 0.0, graph("Sin", angles))


def _categories(graph: Graph, feature: Feature) -> str:
    form = feature.form
    if all(type(label) in (int, float) for label in form.labels):
        values = graph.column(
            form.name, is_text=False, about="A category's number; NaN if missing."
        )
        matches = graph("Equal", values, np.array(form.labels or [np.nan], float))
    else:
        values = graph.column(form.name, is_text=True, about="A category; empty if missing.")
        tests = [
            graph("RegexFullMatch", values, pattern=_pattern(each, form)) for each in form.labels
        ]
        matches = graph("Concat", *tests, axis=1)
    hot = graph.as_double(matches)
    if feature.is_tick:
        return graph("Sub", graph("Mul", hot, 2.0), 1.0)
    if len(form.labels) > 2:
        return hot
    return graph("MatMul", hot, [[-1.0], [1.0]] if len(form.labels) == 2 else [[0.0]])


def _pattern(label: Label, form: Form) -> str:
    """The label as people type it: with other blanks, and unless that matters in another case."""
    spellings = dict.fromkeys([str(label), label_key(label)])
    escaped = (r"\s+".join(map(re.escape, each.split())) for each in spellings)
    choice = f"(?:{'|'.join(escaped)})"
    return rf"\s*{choice}\s*" if form.match_case else rf"(?i)\s*{choice}\.?\s*"
