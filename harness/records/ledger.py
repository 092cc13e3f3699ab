"""The finished runs of a study, each stored whole in a file of its own the moment it ends."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from harness.common.filenames import RUN_FILES
from harness.common.files import write_whole
from harness.records.run import COLUMNS, HISTORY_COLUMNS, Outcome, Run, Status

Key = tuple[int, str]  # repeat and algorithm
_HISTORY = "/history"  # no module can have a weight of this name


class Ledger:
    """Outcomes by repeat and algorithm. With a `folder`, weights stay on disk until wanted."""

    def __init__(self, folder: Path | None, algorithms: Sequence[str], objective: str) -> None:
        self._folder, self.algorithms, self._objective = folder, algorithms, objective
        self._outcomes: dict[Key, Outcome] = {}

    def add(self, outcome: Outcome) -> None:
        """Keep an outcome, in place of any earlier one of that run."""
        key = outcome.run.repeat, outcome.run.algorithm
        if self._folder is not None:
            arrays = outcome.weights | {_HISTORY: outcome.history}
            content = safetensors.numpy.save(arrays, {"run": json.dumps(asdict(outcome.run))})
            self._path(key).parent.mkdir(parents=True, exist_ok=True)
            write_whole(self._path(key), content)
            outcome = outcome._replace(weights={})
        self._outcomes[key] = outcome

    def load(self, repeats: Iterable[int], with_failed: bool) -> None:
        """Read the stored runs that are not yet in hand. Those left out will be done again."""
        if self._folder is None:
            return
        # Listed rather than looked up, since NFS remembers for a minute that a file was missing.
        listed = {path for each in _listed(self._folder / RUN_FILES) for path in _listed(each)}
        for key in self.keys(repeats):
            if key in self._outcomes or self._path(key) not in listed:
                continue
            if (outcome := _read(self._path(key))) and self._stands(outcome.run, with_failed):
                self._outcomes[key] = outcome

    def whole_repeats(self, repeats: Iterable[int]) -> list[Outcome]:
        """The stored runs of those repeats that need no more training."""
        stored = [repeat for repeat in repeats if self._path((repeat, "any")).parent.exists()]
        if not stored:
            return []
        self.load(stored, with_failed=True)
        unfinished = {repeat for repeat, _ in self.outstanding(stored, None)}
        return self.outcomes(repeat for repeat in stored if repeat not in unfinished)

    def keys(self, repeats: Iterable[int]) -> list[Key]:
        """Every run of these repeats."""
        return [(repeat, name) for repeat in repeats for name in self.algorithms]

    def outstanding(self, repeats: Iterable[int], hardware: str | None) -> list[Key]:
        """The runs still to do on this `hardware`, which is None if that is not known yet.

        A repeat that is incomplete is timed again wherever it ran on other hardware. The order of
        the algorithms turns with each repeat, so that none always comes first.
        """
        keys = []
        for repeat in repeats:
            turn = repeat % len(self.algorithms)
            names = [*self.algorithms[turn:], *self.algorithms[:turn]]
            runs = {name: self._run((repeat, name)) for name in names}
            runs = {n: run for n, run in runs.items() if not (run and run.status is Status.DROPPED)}
            if len({run and run.hardware for run in runs.values()}) > 1 or None in runs.values():
                keys += [
                    (repeat, name)
                    for name, run in runs.items()
                    if run is None or run.hardware != hardware
                ]
        return keys

    def forget(self, keys: Iterable[Key]) -> None:
        """Leave out runs that are about to be done again."""
        for key in keys:
            self._outcomes.pop(key, None)

    def discard(self, keys: Iterable[Key]) -> None:
        """Delete records that hold no trained network, and no longer apply."""
        for key in keys:
            self._outcomes.pop(key, None)
            if self._folder is not None:
                self._path(key).unlink(missing_ok=True)

    def discard_failed(self, repeats: Iterable[int]) -> None:
        """Delete the records of failures that another process is about to try again."""
        for key in self.keys(repeats):
            if (outcome := _read(self._path(key))) and not outcome.run.is_final:
                self._path(key).unlink()

    def outcomes(self, repeats: Iterable[int]) -> list[Outcome]:
        """The outcomes in hand for these repeats, in order."""
        return [self._outcomes[key] for key in self.keys(repeats) if key in self._outcomes]

    def weights(self, key: Key) -> dict[str, np.ndarray]:
        """The trained weights of a run."""
        if self._folder is None:
            return self._outcomes[key].weights
        arrays = safetensors.numpy.load_file(self._path(key))
        return {name: array for name, array in arrays.items() if name != _HISTORY}

    def _stands(self, run: Run, with_failed: bool) -> bool:
        if not run.is_final:
            return with_failed
        return run.status is Status.DROPPED or run.objective == self._objective

    def _run(self, key: Key) -> Run | None:
        return self._outcomes[key].run if key in self._outcomes else None

    def _path(self, key: Key) -> Path:
        assert self._folder is not None
        return self._folder / RUN_FILES / str(key[0]) / f"{key[1]}.safetensors"


def has_trained(folder: Path, algorithm: str = "*") -> bool:
    """Whether the folder holds a trained run, of that algorithm or of any."""
    outcomes = map(_read, folder.glob(f"{RUN_FILES}/*/{algorithm}.safetensors"))
    return any(outcome and outcome.run.has_trained for outcome in outcomes)


def runs_frame(outcomes: Sequence[Outcome], measures: Iterable[str]) -> pd.DataFrame:
    """The rows of runs.csv."""
    frame = pd.DataFrame([each.run.row() for each in outcomes], columns=[*COLUMNS, *measures])
    return frame.assign(status=[each.run.status.value for each in outcomes])


def history_frame(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The rows of history.csv."""
    points = np.concatenate([np.empty((0, 4)), *(each.history for each in outcomes)])
    counts = [len(each.history) for each in outcomes]
    labels = (
        np.repeat(np.array([getattr(each.run, name) for each in outcomes], kind), counts)
        for name, kind in (("algorithm", object), ("repeat", int))
    )
    columns = [*labels, points[:, 0].astype(int), *points[:, 1:].T]
    return pd.DataFrame(dict(zip(HISTORY_COLUMNS, columns, strict=True)))


def _listed(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.is_dir() else []


def _read(path: Path) -> Outcome | None:
    """None for a run that is missing, or that a power cut left damaged."""
    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads(file.metadata()["run"])
            run = Run(**fields | {"status": Status(fields["status"])})
            return Outcome(run, file.get_tensor(_HISTORY), {})
    except (FileNotFoundError, SafetensorError):
        return None
