import json
from pathlib import Path

import numpy as np
import pytest

from harness.data.encode.encoder import Encoder
from harness.data.table import load_table


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def columns():
    """Gives a table's input and target columns by name, with labels in place of codes."""

    def by_name(table):
        rows = np.arange(table.rows)
        typed = [(form, table.block.column(place, rows)) for place, form in enumerate(table.inputs)]
        typed += [(column.form, column.values) for column in table.target_columns]
        return {
            form.name: [
                None if np.isnan(value) else form.labels[int(value)] if form.labels else value
                for value in values.tolist()
            ]
            for form, values in typed
        }

    return by_name


@pytest.fixture
def sample():
    """Gives the path of a file in samples/."""
    return Path(__file__).with_name("samples").joinpath


@pytest.fixture
def column_file(saved):
    """Writes a file of a column `x` with these cells, another input and a target."""

    def write(cells, name="x", file="table.csv"):
        rows = [(name, "z", "y"), *((cell, n % 3, n * n + 0.5) for n, cell in enumerate(cells))]
        return saved("".join("\t".join(map(str, row)) + "\n" for row in rows), file)

    return write


@pytest.fixture
def as_learnt():
    """Gives the values that a model of `training` reads in the first column of `new`."""

    def read(training, new):
        table = load_table(training)
        stored = json.dumps(Encoder.fit(table, np.arange(table.rows)).to_dict())
        encoder = Encoder.from_dict(json.loads(stored))
        first = encoder.features[0]
        return (encoder.read_inputs(new, float)[:, 0] * first.deviation + first.mean).tolist()

    return read
