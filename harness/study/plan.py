"""A study checked against its table: nothing that passes here is refused later."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import build, definition_of, members_of, search_of
from harness.data.builtin import card, load_builtin
from harness.data.encoding import Encoder
from harness.data.split import Split, reserved_columns, split_rows
from harness.data.table import Table, load_table
from harness.defaults import merged
from harness.errors import InputError
from harness.objective.choices import Loss
from harness.study.job import Part, Problem, Recipe, Stored
from harness.study.scoring import Scorer, weights_of
from harness.study.sections import MOST_PARAMETERS
from harness.study.settings import Settings
from harness.study.trainer import starting_network
from harness.study.tuning import candidates
from harness.targets import fingerprint, locate, plain
from harness.training.capacity import state_bytes
from harness.training.checks import check_model
from harness.training.stop import Stop
from harness.training.train import train

DEFAULT_HIDDEN = [20]
_TRIAL_ROWS = 8
_CHUNK_BYTES = 2**25
# The settings that every run depends on. How a table is read matters only through its digest.
_DETERMINING = (
    *("split", "model", "loss", "regularization", "stop", "tuning"),
    *("epr", "measures", "seed", "dtype", "tf32"),
)


@dataclass(frozen=True)
class Plan:
    """The resolved settings and the table, from which any repeat's problem follows."""

    settings: Settings
    table: Table
    recipe: Recipe
    algorithms: dict[str, Algorithm]
    network: nn.Module  # as repeat 0 starts
    widths: tuple[int, int]  # its inputs and outputs
    sizes: tuple[int, ...]  # training, selection and test rows
    objective: str

    @classmethod
    def of(cls, settings: Settings, source: Any = None) -> "Plan":
        """Check the settings, read `source` or the table that they name, and try the network."""
        algorithms = _algorithms(settings)
        for name, function in settings.measures.items():
            locate(function, f"measures.{name}")
        settings, table = _with_table(settings, source)
        split, encoder = _fitted(settings, table, 0)
        widths = len(encoder.input_names), sum(encoder.heads) or len(encoder.targets)
        _check_size(settings, *widths)
        # One algorithm that needs autograd puts all on it, so that their times compare.
        autograd = any(algorithm.needs_autograd() for algorithm in algorithms.values())
        recipe = Recipe(
            model=settings.model,
            loss=settings.loss.model_copy(update={"heads": list(encoder.heads) or None}),
            regularization=settings.regularization,
            stop=settings.stop,
            definitions=settings.algorithm,
            tuning=settings.tuning,
            measures=settings.measures,
            autograd=autograd or settings.objective == "autograd",
            dtype=settings.dtype,
            tf32=settings.tf32,
            threads=settings.threads,
        )
        network = starting_network(recipe, _seed_of(settings, 0), *widths)
        rows = split.training[:_TRIAL_ROWS]
        x, y = (
            torch.from_numpy(encode(table, rows, settings.dtype))
            for encode in (encoder.inputs, encoder.outputs)
        )
        path = "autograd" if recipe.autograd else "auto"
        trial = train(
            network, x, y, "gd", loss=recipe.loss, stop=Stop(max_epochs=0), objective=path
        )
        sizes = len(split.training), len(split.selection), len(split.test)
        network = starting_network(recipe, _seed_of(settings, 0), *widths)
        return cls(settings, table, recipe, algorithms, network, widths, sizes, trial.objective)

    def encoder(self, repeat: int) -> Encoder:
        """The preprocessing fitted on a repeat's training rows."""
        return _fitted(self.settings, self.table, repeat)[1]

    def problem(self, repeat: int, folder: Path | None = None) -> Problem:
        """A repeat's encoded rows, in memory or as files in `folder`."""
        split, encoder = _fitted(self.settings, self.table, repeat)

        def stored(name: str, rows: np.ndarray, encode: Any) -> Stored:
            if folder is None:
                return encode(self.table, rows, self.settings.dtype)
            pieces = np.array_split(rows, min(len(rows), self.problem_bytes // _CHUNK_BYTES + 1))
            chunks = (encode(self.table, piece, self.settings.dtype) for piece in pieces)
            return _write_array(folder / f"{name}.npy", len(rows), chunks)

        parts = [
            Part(stored(f"x{n}", rows, encoder.inputs), stored(f"y{n}", rows, encoder.outputs))
            for n, rows in enumerate((split.training, split.selection, split.test))
        ]
        scales = np.array([(target.mean, target.deviation) for target in encoder.targets]).T
        are_logits = self.settings.loss.name == "cross_entropy"
        scorer = Scorer(self.settings.epr, encoder.heads, are_logits, *scales)
        return Problem(repeat, _seed_of(self.settings, repeat), *parts, scorer=scorer)

    @property
    def problem_bytes(self) -> int:
        """The size of one repeat's encoded rows."""
        return self.table.rows * sum(self.widths) * np.dtype(self.settings.dtype).itemsize

    @cached_property
    def state_bytes(self) -> dict[str, int]:
        """About how much memory each algorithm needs."""
        weights, residuals = check_model(self.network), self.sizes[0] * self.widths[1]
        return {
            name: state_bytes(each, weights, residuals) for name, each in self.algorithms.items()
        }

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What determines the runs. A study goes on only if none of this has changed."""
        settings = self.settings
        given = settings.plain()
        start = sha256(repr(self.network).encode())
        for weight in weights_of(self.network).values():
            start.update(weight.tobytes())
        code = settings.measures | (
            {"model": settings.model.builder} if settings.model.builder else {}
        )
        return {
            "trainpick": version("trainpick"),
            "data": self.table.digest,
            "device": settings.device.partition(":")[0],
            **{key: given[key] for key in _DETERMINING},
            "code": {name: fingerprint(locate(target, name)) for name, target in code.items()},
            "starting network": start.hexdigest()[:12],
            "algorithm": {name: self._described(name) for name in self.algorithms},
        }

    def _described(self, name: str) -> dict[str, Any]:
        definitions = self.settings.algorithm
        target = locate(definition_of(name, definitions)["_target_"], name)
        search = search_of(name, definitions)
        settings = self.algorithms[name].model_dump(exclude={"members", "optimizer", *search})
        settings |= settings.pop("settings", {})
        extras = {
            "search": search,
            "members": {each: self._described(each) for each in members_of(name, definitions)},
            "code": None
            if plain(target).startswith(("harness.", "torch."))
            else fingerprint(target),
        }
        return plain({"_target_": target} | settings | {k: v for k, v in extras.items() if v})


def _algorithms(settings: Settings) -> dict[str, Algorithm]:
    """The contestants. Every definition and every candidate of a search is checked too."""
    definitions = settings.algorithm
    built = {name: build(name, definitions) for name in (*settings.algorithms, *definitions)}
    for name in built:
        for candidate in candidates(name, definitions):
            build(name, merged(definitions, {name: candidate}))
    return {name: built[name] for name in settings.algorithms}


def _with_table(settings: Settings, source: Any) -> tuple[Settings, Table]:
    """The table, and the settings with all that depends on it filled in."""
    reserved, hidden = reserved_columns(settings.split), DEFAULT_HIDDEN
    if source is not None or settings.table is not None:
        source = settings.table if source is None else source
        table = load_table(source, settings.target, settings.task, settings.data, reserved)
        path = settings.table and str(Path(settings.table).expanduser().resolve())
        settings = settings.changed(dataset=None, table=path)
    elif settings.dataset is None:
        raise InputError("there is no data: give a table, or a built-in problem with dataset=")
    elif settings.target:
        raise InputError("--target names a column of your own table, but no table is given")
    else:
        hidden = card(settings.dataset).hidden
        table = load_builtin(settings.dataset, settings.task, settings.data, reserved)

    if settings.model.hidden is None and settings.model.builder is None:
        settings = settings.changed(model=settings.model.model_copy(update={"hidden": hidden}))
    classifies = table.task == "classification"
    if settings.loss.name == "auto":
        settings = settings.changed(loss=Loss(name="cross_entropy" if classifies else "mse"))
    for setting, task in (
        (f"loss={settings.loss.name}", _TASK_OF.get(settings.loss.name)),
        (f"epr.kind={settings.epr.kind}", _TASK_OF.get(settings.epr.kind)),
    ):
        if task not in (None, table.task):
            raise InputError(f"{setting} is for {task}, but this is {table.task} (see task=)")
    return settings, table


_TASK_OF = {
    **dict.fromkeys(("weighted", "cross_entropy", "balanced"), "classification"),
    "tolerance": "regression",
}


def _check_size(settings: Settings, inputs: int, outputs: int) -> None:
    widths = [inputs, *(settings.model.hidden or ()), outputs]
    if (size := sum((below + 1) * above for below, above in pairwise(widths))) > MOST_PARAMETERS:
        raise InputError(
            f"model.hidden: {size:,} parameters is over the limit of {MOST_PARAMETERS:,}"
        )


def _fitted(settings: Settings, table: Table, repeat: int) -> tuple[Split, Encoder]:
    split = split_rows(table, settings.split, settings.seed, repeat)
    return split, Encoder.fit(table, split.training)


def _seed_of(settings: Settings, repeat: int) -> int:
    # The last word keeps these numbers apart from the split's.
    return int(np.random.SeedSequence([settings.seed, repeat, 1]).generate_state(1)[0])


def _write_array(path: Path, rows: int, chunks: Iterator[np.ndarray]) -> Path:
    """A .npy file written piece by piece, so that the array is never in this process's memory."""
    with path.open("wb") as file:
        for index, chunk in enumerate(chunks):
            if index == 0:
                header = np.lib.format.header_data_from_array_1_0(chunk)
                np.lib.format.write_array_header_1_0(
                    file, header | {"shape": (rows, chunk.shape[1])}
                )
            file.write(chunk.data)
    return path
