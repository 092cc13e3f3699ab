"""A study checked against its table: nothing that passes here is refused later."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from harness.algorithms.base import Algorithm
from harness.common.user_code import locate
from harness.data.encode.encoder import Encoder
from harness.data.split import Split, split_rows
from harness.data.table import Table
from harness.settings.stop import Stop
from harness.settings.study import Settings
from harness.study.measure.job import Part, Problem, Recipe, Stored
from harness.study.measure.scoring import Scorer
from harness.study.measure.trainer import starting_network
from harness.study.resolving import check_machine, check_size, contestants, with_table
from harness.training.capacity import state_bytes
from harness.training.checks import check_model
from harness.training.train import train

_TRIAL_ROWS = 8
_CHUNK_BYTES = 2**25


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
        check_machine(settings)
        algorithms = contestants(settings)
        for name, function in settings.measures.items():
            locate(function, f"measures.{name}")
        settings, table = with_table(settings, source)
        split, encoder = _fitted(settings, table, 0)
        widths = encoder.widths
        check_size(settings, *widths)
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
            objective="autograd" if autograd else settings.objective,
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
        sizes = len(split.training), len(split.selection), len(split.test)
        network = starting_network(recipe, seed_of(settings, 0), *widths)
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

        training, selection, test = [
            Part(stored(f"x{n}", rows, encoder.inputs), stored(f"y{n}", rows, encoder.outputs))
            for n, rows in enumerate((split.training, split.selection, split.test))
        ]
        scales = np.array([(target.mean, target.deviation) for target in encoder.targets]).T
        are_logits = self.settings.loss.name == "cross_entropy"
        scorer = Scorer(self.settings.epr, encoder.heads, are_logits, *scales)
        return Problem(repeat, seed_of(self.settings, repeat), training, selection, test, scorer)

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


def _fitted(settings: Settings, table: Table, repeat: int) -> tuple[Split, Encoder]:
    split = split_rows(table, settings.split, settings.seed, repeat)
    return split, Encoder.fit(table, split.training)


def seed_of(settings: Settings, repeat: int) -> int:
    """The seed of a repeat's starting weights, batches and dropout."""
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
