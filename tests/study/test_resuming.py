"""Nothing is lost, and nothing stale is reused."""

import errno
import json
import shutil
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from harness import InputError, load_study
from harness.study.fingerprint import fingerprint
from harness.study.measure import one_run
from support import contestants
from support.studies import contents, houses, quick, repeatable


def times(runs):
    return set(zip(runs["repeat"], runs["algorithm"], runs["atp"], strict=True))


@pytest.mark.slow
def test_finished_runs_are_reused_when_the_study_grows_shrinks_or_is_reordered(tmp_path):
    first = quick(out=tmp_path).runs
    quick(out=tmp_path, algorithms=["gd"], repeats=1)
    settings = {"algorithms": ["adam", "lm", "lbfgs"], "repeats": 3}
    grown = quick(out=tmp_path, weights=None, workers=1, **settings).runs
    assert times(first) < times(grown)
    assert repeatable(grown) == repeatable(quick(**settings).runs)
    assert repeatable(load_study(tmp_path).runs) == repeatable(grown)


def edited():
    table = houses()
    table.loc[17, "age"] += 1
    return table


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"table": edited()}, "the data has changed"),
        ({"seed": 1}, "seed was 0, is now 1"),
        ({"hidden": [5]}, r"model.hidden was \[4\], is now \[5\]"),
        ({"algorithm": {"adam": {"batch_size": 8}}}, "algorithm.adam.batch_size was 32, is now 8"),
    ],
)
@pytest.mark.slow
def test_a_changed_study_is_refused_with_what_differs_and_nothing_is_touched(
    changes, message, tmp_path
):
    quick(out=tmp_path)
    quick(out=tmp_path, algorithms=["lbfgs"])  # adam's runs stay on disk
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        quick(out=tmp_path, **changes)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_edited_code_is_noticed_unless_it_never_trained(tmp_path):
    class Mine(contestants.Raising):
        text: str = "a bug"

    assert quick(out=tmp_path, algorithms={"mine": Mine, "gd": {}}).pick == "gd"
    mended = quick(out=tmp_path, algorithms={"mine": contestants.Plain, "gd": {}})
    assert set(mended.runs["status"]) == {"ok"}
    with pytest.raises(InputError, match=r"algorithm\.mine\.code has changed"):
        quick(out=tmp_path, algorithms={"mine": contestants.Hoarder, "gd": {}})


@pytest.mark.parametrize("change", [{"slope": 0.5}, {"trains": False}])
@pytest.mark.slow
def test_a_builder_with_other_constants_is_another_study(change, tmp_path):
    def builder(slope=0.1, trains=True):
        settings = {"slope": slope, "trains": trains}  # out of sight of the function's fingerprint

        def build(inputs, outputs):
            first = torch.nn.Linear(inputs, 3).requires_grad_(settings["trains"])
            layers = first, torch.nn.LeakyReLU(settings["slope"]), torch.nn.Linear(3, outputs)
            return torch.nn.Sequential(*layers)

        return build

    first = quick(out=tmp_path, model=builder()).runs
    assert times(quick(out=tmp_path, model=builder()).runs) == times(first)
    with pytest.raises(InputError, match="the starting network has changed"):
        quick(out=tmp_path, model=builder(**change))


def test_a_function_typed_at_a_prompt_is_told_by_its_constants():
    texts = ["lambda: 1.0", "lambda: 50.0", "(lambda n: lambda: n)(1)", "(lambda n: lambda: n)(2)"]
    assert len({fingerprint(eval(text)) for text in [*texts, *texts]}) == 4


def test_a_study_without_its_run_files_is_still_protected(tmp_path):
    quick(out=tmp_path)
    shutil.rmtree(tmp_path / "runs")
    with pytest.raises(InputError, match="seed was 0"):
        quick(out=tmp_path, seed=1)


@pytest.mark.slow
def test_an_incomplete_repeat_is_timed_again_on_other_hardware(tmp_path, monkeypatch):
    first = quick(out=tmp_path).runs
    (tmp_path / "runs/1/adam.safetensors").unlink()
    monkeypatch.setattr(one_run, "processor_name", lambda: "another processor")
    second = quick(out=tmp_path).runs
    assert second["hardware"].str.startswith("another").tolist() == [False, False, True, True]
    assert {key[0] for key in times(first) & times(second)} == {0}
    assert repeatable(second) == repeatable(first)


@pytest.mark.slow
def test_closed_form_times_are_not_kept_beside_a_new_autograd_contestant(tmp_path):
    quick(out=tmp_path, algorithms=["gd"])
    runs = quick(out=tmp_path, algorithms={"gd": {}, "theirs": torch.optim.Rprop}).runs
    assert runs["objective"].tolist() == ["autograd"] * 4


def test_a_damaged_run_and_a_cut_line_are_made_good(tmp_path):
    first = quick(out=tmp_path).runs
    for name in ("runs/0/adam.safetensors", "runs.csv"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
    assert repeatable(load_study(tmp_path).runs) == repeatable(first)
    assert repeatable(quick(out=tmp_path).runs) == repeatable(first)


@pytest.mark.parametrize("writes", [1, 5, 7, 11, 13])
@pytest.mark.slow
def test_a_full_disk_is_an_error_and_loses_nothing(writes, tmp_path, monkeypatch):
    room, write = iter(range(writes)), Path.write_bytes

    def write_until_full(path, content):
        if next(room, None) is None:
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(Path, "write_bytes", write_until_full)
        quick(out=tmp_path)
    stored = {path: path.read_bytes() for path in tmp_path.glob("runs/*/*")}
    assert repeatable(quick(out=tmp_path).runs) == repeatable(quick().runs)
    assert stored.items() <= contents(tmp_path).items()


def test_a_folder_in_use_or_of_other_files_is_refused(tmp_path):
    with FileLock(tmp_path / ".trainpick.lock"), pytest.raises(InputError, match="in use"):
        quick(out=tmp_path)
    (tmp_path / "report.md").write_text("my own")
    with pytest.raises(InputError, match=r"report\.md would be overwritten"):
        quick(out=tmp_path)
    assert (tmp_path / "report.md").read_text() == "my own"


def test_a_study_from_a_later_release_is_refused(tmp_path):
    quick(out=tmp_path)
    (tmp_path / "environment.json").write_text(json.dumps({"format": 99}))
    for opener in (load_study, lambda folder: quick(out=folder)):
        with pytest.raises(InputError, match="later trainpick"):
            opener(tmp_path)


CODE = """
import functools, torch, layers
SCALE = 2
def width(): return [3 * SCALE for _ in range(1)][0]
class Base(torch.nn.Module):
    def forward(self, x): return self.last(layers.bend(self.first(x)))
class Network(Base):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.last = torch.nn.Linear(inputs, width()), torch.nn.Linear(width(), outputs)
@functools.cache
def cached(): return 0.5
def build(inputs, outputs): return cached() and Network(inputs, outputs)
def unused(): return 7
"""


@pytest.mark.parametrize(
    ("before", "after", "matters"),
    [
        ("3 * SCALE", "4 * SCALE", True),
        ("SCALE = 2", "SCALE = 3", True),
        ("self.first(x)", "self.first(-x)", True),
        ("return 0.5", "return 0.25", True),
        ("x.tanh()", "x.relu()", True),
        ("return 7", "return 8", False),
    ],
)
def test_an_edit_to_any_code_of_the_users_that_is_called_is_noticed(
    before, after, matters, tmp_path, monkeypatch
):
    def loaded(folder, edit):
        folder.mkdir()
        for name, code in {"layers": "def bend(x): return x.tanh()", "mine": CODE}.items():
            (folder / f"{name}.py").write_text(edit(code))
            spec = spec_from_file_location(name, folder / f"{name}.py")
            monkeypatch.setitem(sys.modules, name, module_from_spec(spec))
            spec.loader.exec_module(sys.modules[name])
        return fingerprint(sys.modules["mine"].build)

    edited = loaded(tmp_path / "edited", lambda code: code.replace(before, after))
    assert (loaded(tmp_path / "original", str) != edited) == matters
