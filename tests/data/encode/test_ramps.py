"""Piecewise-linear inputs."""

import json

import numpy as np

from harness.data.encode.encoder import Encoder
from harness.data.table import load_table
from support.studies import houses


def test_ramps_span_every_broken_line_through_the_quantiles_and_survive_storing():
    frame = houses(201).assign(flag=np.arange(201) % 2)
    table, rows = load_table(frame, ["price"]), np.arange(201)
    encoder = Encoder.fit(table, rows, ramps=4)
    inputs, places = encoder.inputs(table, rows, float), encoder.inputs_by_column()
    assert {name: len(each) for name, each in places.items()} == {
        "area": 5,
        "age": 5,
        "town": 3,
        "flag": 1,
    }
    assert abs(inputs[:, encoder.plain_width :].mean(0)).max() < 1e-12

    line = np.interp(frame["area"], frame["area"].quantile(np.linspace(0, 1, 5)), [3, -1, 4, 1, 5])
    basis = np.column_stack([np.ones(201), inputs[:, places["area"]]])
    assert np.allclose(basis @ np.linalg.lstsq(basis, line)[0], line)

    stored = Encoder.from_dict(json.loads(json.dumps(encoder.to_dict())))
    assert stored == encoder and np.array_equal(stored.read_inputs(frame, float), inputs)
