"""Arrays, NumPy files and the limits on size."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from harness.common.errors import InputError
from harness.data.encode.encoder import Encoder
from harness.data.read import limits
from harness.data.table import load_table
from harness.settings.data import DataOptions

MATRIX = np.random.default_rng(0).standard_normal((40, 4))
X, Y = MATRIX[:, :3], MATRIX[:, 3]


def test_every_container_gives_the_same_values(tmp_path, columns):
    np.save(tmp_path / "a.npy", MATRIX)
    np.savez(tmp_path / "pair.npz", y=Y, X=X)
    np.savez_compressed(tmp_path / "one.npz", MATRIX)
    np.savez(tmp_path / "named.npz", **dict(zip("abcd", MATRIX.T, strict=True)))
    np.savetxt(tmp_path / "a.txt", MATRIX)
    frame = pd.DataFrame(MATRIX)
    frame.to_csv(tmp_path / "a.csv", index=False)
    sources = [MATRIX, MATRIX.tolist(), MATRIX.astype(">f8"), np.asfortranarray(MATRIX), frame]
    sources += [(X, Y), (frame[[0, 1, 2]], frame[3]), frame.astype("Float64"), frame.astype(object)]
    sources += [scipy.sparse.csr_matrix(MATRIX), (scipy.sparse.coo_array(X), list(Y))]
    sources += [frame.astype(pd.SparseDtype(float, 0))]
    for source in [*sources, *tmp_path.iterdir()]:
        assert list(columns(load_table(source)).values()) == MATRIX.T.tolist()


def test_an_array_has_markers_and_a_target_anywhere():
    matrix = np.array([[1, 0, -99.9], [2, 1, 5], [3, -99.9, 6], [4, 0, 7]], np.float32)
    table = load_table(matrix, [2], options=DataOptions(missing=[-99.9]))
    assert (table.rows, [entry.missing for entry in table.entries]) == (3, [0, 1, 1])
    encoded = Encoder.fit(table, np.arange(3)).inputs(table, slice(None), float)
    assert encoded[:, 1].tolist() == [0, -1, 1]


@pytest.mark.slow
def test_a_large_array_is_never_copied(tmp_path):
    matrix = np.random.default_rng(0).random((20_000, 500), np.float32)
    np.save(tmp_path / "large.npy", matrix)
    for source in (tmp_path / "large.npy", (matrix[:, :-1], matrix[:, -1])):
        tracemalloc.start()
        table = load_table(source)
        rows = np.arange(table.rows)
        encoded = Encoder.fit(table, rows).inputs(table, rows, np.float32)
        assert table.digest
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak - encoded.nbytes < 0.2 * matrix.nbytes


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(("save", "name"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_numpy_files_are_never_unpickled(tmp_path, save, name):
    save(tmp_path / name, np.array([[Tripwire(tmp_path / "ran"), 1]], object))
    with pytest.raises(InputError, match="Python objects"):
        load_table(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("nowhere.csv", "no such file"),
        (".", "is a folder"),
        (None, "expected a path"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        ([[1, 2], [3]], "as an array"),
        ({"a": [1, 2], "b": [1]}, "same length"),
        (np.zeros((0, 3)), "no rows"),
        (np.eye(3) * 1j, "complex"),
        ((X, Y[1:]), "40 rows but y has 39"),
        ((pd.DataFrame(X), pd.Series(Y)[::-1]), "different orders"),
        (np.broadcast_to(0.0, (10**9, 5)), "past the limit"),
        (np.broadcast_to(0.0, (2, 10**6)), "past the limit"),
    ],
)
def test_bad_sources_are_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        load_table(source)


def test_text_past_the_limit_is_refused_packed_or_not(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    content = b"1,2\n3,4\n" * 200
    for path in (saved(content), saved(gzip.compress(content), "a.gz")):
        with pytest.raises(InputError, match="past the limit"):
            load_table(path)
