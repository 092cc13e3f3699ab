"""A study checked against its table: nothing that passes here is refused later."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from harness.algorithms.base import Algorithm
from harness.common.user_code import locate
from harness.data.encode.encoder import Encoder
from harness.data.split import Split, chosen_split, split_rows
from harness.data.table import Table
from harness.data.values.cells import counted, shown
from harness.model.last_layer import check_last_layer
from harness.settings.stop import Stop
from harness.settings.study import Settings
from harness.study.measure.job import Part, Recipe, RepeatData, Stored
from harness.study.measure.scoring import Scorer
from harness.study.measure.trainer import starting_network
from harness.study.networks import check_size, networks_for
from harness.study.resolving import check_machine, contestants, with_table
from harness.training.capacity import state_bytes
from harness.training.checks import check_model
from harness.training.train import train

_TRIAL_ROWS = 8
_CHUNK_BYTES = 2**25
_LARGE_BYTES = 2**26
_NOTABLE_COPIES = 0.01  # of the rows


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
    notes: list[str]  # on how the rows are split
    candidates: list[Settings]  # with each network that it may have; `settings` is one of them

    @classmethod
    def of(cls, settings: Settings, source: Any = None) -> "Plan":
        """Check the settings, read `source` or the table that they name, and try the network."""
        check_machine(settings)
        contestants(settings)
        for name, function in settings.measures.items():
            locate(function, f"measures.{name}")
        settings, table = with_table(settings, source)
        settings, table, notes = _with_split(settings, table)
        candidates = networks_for(settings, table)
        return cls._around(candidates[0], table, notes, candidates)

    def with_candidate(self, place: int) -> "Plan":
        """The same study with another of its possible networks."""
        return self._around(self.candidates[place], self.table, self.notes, self.candidates)

    @classmethod
    def _around(
        cls, settings: Settings, table: Table, notes: list[str], candidates: list[Settings]
    ) -> "Plan":
        algorithms, (split, encoder) = contestants(settings), _fitted(settings, table, 0)
        widths = encoder.widths
        check_size(settings.model, *widths)
        # One algorithm that needs autograd puts all on it, and eager, so that their times compare.
        autograd = any(algorithm.needs_autograd() for algorithm in algorithms.values())
        recipe = Recipe(
            model=settings.model,
            loss=settings.loss.model_copy(update={"heads": list(encoder.heads) or None}),
            regularization=settings.regularization,
            stop=settings.stop,
            definitions=settings.algorithm,
            tuning=settings.tuning,
            measures=settings.measures,
            objective="autograd" if autograd else settings.objective,
            engine="eager" if autograd or settings.engine == "eager" else "replay",
            dtype=settings.dtype,
            tf32=settings.tf32,
            threads=settings.threads,
        )
        network = starting_network(recipe, seed_of(settings, 0), *widths)
        rows = split.training[:_TRIAL_ROWS]
        x, y = (
            torch.from_numpy(encode(table, rows, settings.dtype))
            for encode in (encoder.inputs, encoder.outputs)
        )
        trial = train(
            network,
            x,
            y,
            "sgd",
            loss=recipe.loss,
            seed=0,
            stop=Stop(max_epochs=0),
            objective=recipe.objective,
        )
        if settings.model.builder is not None:
            check_last_layer(network, x, encoder.heads, recipe.loss.name)
        sizes = len(split.training), len(split.selection), len(split.test)
        network = starting_network(recipe, seed_of(settings, 0), *widths)
        return cls(
            settings,
            table,
            recipe,
            algorithms,
            network,
            widths,
            sizes,
            trial.objective,
            notes,
            candidates,
        )

    def split(self, repeat: int) -> Split:
        """A repeat's rows."""
        return split_rows(self.table, self.settings.split, self.settings.seed, repeat)

    def fitted(self, repeat: int) -> tuple[Split, Encoder]:
        """A repeat's rows, and the preprocessing fitted on its training rows."""
        return _fitted(self.settings, self.table, repeat)

    def scorer(self, encoder: Encoder) -> Scorer:
        """What scores a network as the model with this encoder would predict."""
        targets = encoder.targets
        scales = np.array([(each.mean, each.deviation, *each.bounds) for each in targets]).T
        means, deviations, floors, ceilings = scales
        are_logits = self.settings.loss.name == "cross_entropy"
        weights = tuple(target.class_weights for target in targets)
        return Scorer(
            self.settings.epr,
            encoder.heads,
            are_logits,
            means,
            deviations,
            floors,
            ceilings,
            weights,
        )

    def problem(self, repeat: int, folder: Path | None = None) -> RepeatData:
        """A repeat's encoded rows, in memory or as files in `folder`."""
        return self.encoded(*self.fitted(repeat), repeat, seed_of(self.settings, repeat), folder)

    def encoded(
        self, split: Split, encoder: Encoder, number: int, seed: int, folder: Path | None = None
    ) -> RepeatData:
        """The rows of a repeat or a fold, under its `number`."""

        def stored(name: str, rows: np.ndarray, encode: Any) -> Stored:
            if folder is None or not len(rows):
                return encode(self.table, rows, self.settings.dtype)
            pieces = np.array_split(rows, min(len(rows), self.problem_bytes // _CHUNK_BYTES + 1))
            chunks = (encode(self.table, piece, self.settings.dtype) for piece in pieces)
            return _write_array(folder / f"{number}-{name}.npy", len(rows), chunks)

        training, selection, test = [
            Part(stored(f"x{n}", rows, encoder.inputs), stored(f"y{n}", rows, encoder.outputs))
            for n, rows in enumerate((split.training, split.selection, split.test))
        ]
        return RepeatData(number, seed, training, selection, test, self.scorer(encoder))

    @property
    def problem_bytes(self) -> int:
        """The size of one repeat's encoded rows."""
        return self.table.rows * sum(self.widths) * np.dtype(self.settings.dtype).itemsize

    @property
    def is_large(self) -> bool:
        """Whether encoded rows are better shared through files, and prepared only when needed."""
        return self.problem_bytes > _LARGE_BYTES

    @cached_property
    def state_bytes(self) -> dict[str, int]:
        """About how much memory each algorithm needs."""
        weights, residuals = check_model(self.network), self.sizes[0] * self.widths[1]
        return {
            name: state_bytes(each, weights, residuals) for name, each in self.algorithms.items()
        }


def _with_split(settings: Settings, table: Table) -> tuple[Settings, Table, list[str]]:
    """The settings with `split=auto` made definite, and what the user should know of the split."""
    notes = []
    if settings.split.method == "auto":
        table, split = chosen_split(table, settings.split)
        settings = settings.changed(split=split)
        if split.method == "time":
            order = shown(split.column) if split.column else "the order of the file"
            notes.append(
                f"Rows that are close in {order} are alike, so the test rows are the latest, as in "
                "a forecast (split=random draws all parts at random)."
            )
        for form in (column.form for column in table.reserved):
            # With a type the column stays an input when these settings are run again.
            typed = tuple(dict.fromkeys([*getattr(settings.data, form.kind), form.name]))
            settings = settings.changed(data=settings.data.model_copy(update={form.kind: typed}))
    is_grouped = settings.split.method == "random" and table.originals is not None
    copies = int(np.sum(table.originals != np.arange(table.rows))) if is_grouped else 0
    if copies >= _NOTABLE_COPIES * table.rows:
        notes.append(
            f"The inputs of {counted(copies, 'row')} repeat an earlier row's. Copies stay in one "
            "part, so that no network is tested on a row that it has seen."
        )
    return settings, table, notes


def _fitted(settings: Settings, table: Table, repeat: int) -> tuple[Split, Encoder]:
    split = split_rows(table, settings.split, settings.seed, repeat)
    return split, encoder_for(settings, table, split.training)


def encoder_for(settings: Settings, table: Table, rows: np.ndarray) -> Encoder:
    """The preprocessing for the settings' network, fitted on `rows`."""
    weights = settings.loss.class_weights
    is_uneven = settings.epr.kind == "balanced" and weights != "balanced"
    balance = weights if is_uneven and isinstance(weights, list) else is_uneven
    return Encoder.fit(table, rows, balance, settings.model.ramps or 0)


class Purpose(IntEnum):
    """Keeps one use of the study's seed apart from another, and from the splits'."""

    REPEAT, CHOICE, MODEL = 1, 2, 3


def seed_of(settings: Settings, number: int, purpose: Purpose = Purpose.REPEAT) -> int:
    """The seed of one training's starting weights, batches and dropout."""
    return int(np.random.SeedSequence([settings.seed, number, purpose]).generate_state(1)[0])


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
