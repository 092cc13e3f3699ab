"""A class comes back as it was spelt."""

import json

import numpy as np
import pytest

from harness.common.files import csv_text
from harness.data.encode.encoder import Encoder
from harness.data.read import records
from harness.data.table import load_table


def written_back(table):
    """The lines that `predict` writes for a network that is always right."""
    stored = json.dumps(Encoder.fit(table, np.arange(table.rows)).to_dict())
    encoder = Encoder.from_dict(json.loads(stored))
    return csv_text(encoder.decode(encoder.outputs(table, slice(None), float))).splitlines()[1:]


def test_padded_labels_keep_their_zeros(sample):
    spelt = [line.split(",")[1] for line in sample("labels.csv").read_text().splitlines()[1:]]
    assert written_back(load_table(sample("labels.csv"))) == spelt


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize("times", [6, 900])
@pytest.mark.parametrize(
    "labels",
    [
        "007 012 120",
        "1.10 2.50",
        "1.1 1.10",
        "1.0 0.0",
        "1 1.5",
        "-1 +1",
        "1e3 2e3",
        "TRUE FALSE",
        "$5 $10",
        "5% 10%",
        "2024-01-31 2024-02-29 2024-03-31",
        "01/02/2024 03/04/2024",
        "10:00 14:30",
        "12345678901234567891 12345678901234567892",
    ],
)
@pytest.mark.slow
def test_labels_come_back_as_they_were_spelt(saved, monkeypatch, labels, times, task):
    monkeypatch.setattr(records, "_PIECE_BYTES", 3000)
    spelt = labels.split() * times
    path = saved("x,y\n" + "".join(f"{n / 7},{label}\n" for n, label in enumerate(spelt)))
    assert written_back(load_table(path, task=task)) == spelt


def test_a_stray_word_among_two_numbers_is_no_class(saved):
    labels = ["0.0", "1.0"] * 10
    path = saved("x,y\n" + "".join(f"{n / 7},{y}\n" for n, y in enumerate(["oops", *labels])))
    assert written_back(load_table(path)) == labels
