import numpy as np
import pytest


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
