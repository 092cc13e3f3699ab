"""A file reads the same however it is cut into pieces, and so at every length."""

import numpy as np
import pytest

from harness.common.errors import InputError
from harness.data.read import records
from harness.data.table import load_table
from harness.settings.data import DataOptions

ODD_CELLS = [
    "",
    "NA",
    "-",
    "oops",
    " 7",
    "1e3",
    "inf",
    '"1,5"',
    '"two\nlines"',
    "007",
    "1.10",
    "+2",
]
ODD_LINES = ["", "  ", ",,", "a,b,y", "# remark", "4", "1,2,3,", "1,2,3,4", '1,"2,3', "Total,9,9"]


@pytest.fixture
def in_pieces(monkeypatch):
    def cut(size):
        monkeypatch.setattr(records, "_PIECE_BYTES", size)
        monkeypatch.setattr(records, "_PIECE_LINES", 0)

    return cut


def outcome(path, columns, **arguments):
    try:
        table = load_table(path, **arguments)
    except InputError as error:
        return str(error)
    return columns(table), table.notes


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.slow
def test_pieces_change_no_value_note_or_error(saved, columns, in_pieces, seed):
    random = np.random.default_rng(seed)
    cells = random.integers(0, [900, 900, 4], (700, 3)).astype(str).astype(object)
    for _ in range(3):
        cells[random.integers(700), random.integers(3)] = random.choice(ODD_CELLS)
    lines = ["a,b,y", *map(",".join, cells)]
    for _ in range(2):
        lines.insert(random.integers(1, 702), random.choice(ODD_LINES))
    path = saved(random.choice(["\n", "\r\n"]).join(lines))
    task = random.choice(["regression", "classification"])
    whole = outcome(path, columns, task=task)
    in_pieces(2500)
    assert outcome(path, columns, task=task) == whole


@pytest.mark.parametrize("rows", [30, 3000])
def test_points_group_thousands_at_every_length(saved, columns, in_pieces, rows):
    in_pieces(2500)
    sizes = [1101 + 2 * row for row in range(rows)]
    content = "size\ty\n" + "".join(f"{size / 1000:.3f}\t{size % 50}\n" for size in sizes)
    table = load_table(saved(content), options=DataOptions(decimal="comma"))
    assert columns(table)["size"] == sizes


@pytest.mark.parametrize("rows", [30, 3000])
def test_a_decimal_comma_far_down_settles_the_points_above_it(saved, columns, in_pieces, rows):
    in_pieces(2500)
    content = "a\tb\ty\n" + "".join(f"1.101\t2\t{row}\n" for row in range(rows)) + "1.101\t2,5\t0\n"
    assert set(columns(load_table(saved(content)))["a"]) == {1101}
