"""A study of a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness.data.encode.encoder import Encoder
from harness.data.split import Split, chosen_split, split_rows
from harness.data.table import Table
from harness.data.values.cells import counted, shown
from harness.model.last_layer import check_last_layer
from harness.settings.study import Settings
from harness.study.measure.job import Part, RepeatData, Stored
from harness.study.measure.scoring import Scorer
from harness.study.measure.trainer import starting_network
from harness.study.networks import check_size, networks_for
from harness.study.plans.base import Plan, recipe_of, seed_of
from harness.study.plans.trial import TRIAL_ROWS, tried_objective, with_meaning
from harness.study.resolving import contestants, with_table

_CHUNK_BYTES = 2**25
_NOTABLE_COPIES = 0.01  # of the rows


@dataclass(frozen=True)
class TablePlan(Plan):
    """Each repeat has a split of its own, and preprocessing fitted on its training rows."""

    table: Table
    candidates: list[Settings]  # with each network that it may have; `settings` is one of them

    @classmethod
    def of(cls, settings: Settings, source: Any = None) -> "TablePlan":
        """Read `source` or the table that the settings name, and try the first network."""
        settings, table = with_table(settings, source)
        settings, table, notes = _with_split(settings, table)
        candidates = networks_for(settings, table)
        return cls._around(candidates[0], table, table.notes + notes, candidates)

    def with_candidate(self, place: int) -> "TablePlan":
        """The same study with another of its possible networks."""
        return self._around(self.candidates[place], self.table, self.notes, self.candidates)

    @classmethod
    def _around(
        cls, settings: Settings, table: Table, notes: list[str], candidates: list[Settings]
    ) -> "TablePlan":
        algorithms, (split, encoder) = contestants(settings), _fitted(settings, table, 0)
        widths, rows = encoder.widths, split.training[:TRIAL_ROWS]
        check_size(settings.model, *widths)
        recipe = recipe_of(settings, algorithms, list(encoder.heads) or None)
        network = starting_network(recipe, seed_of(settings, 0), *widths)
        x, y = (
            torch.from_numpy(encode(table, rows, settings.dtype))
            for encode in (encoder.inputs, encoder.outputs)
        )
        objective = tried_objective(network, recipe, x, y, Part.some(table.weights, rows))
        if settings.loss.function is not None:
            loss = with_meaning(recipe.loss, network, x, y, bool(encoder.heads))
            settings = settings.changed(loss=loss.model_copy(update={"heads": settings.loss.heads}))
        if settings.model.builder is not None:
            check_last_layer(network, x, encoder.heads, settings.loss.kind)
        sizes = len(split.training), len(split.selection), len(split.test)
        network = starting_network(recipe, seed_of(settings, 0), *widths)
        parts = settings, recipe, algorithms, network, widths, sizes, objective, notes
        return cls(*parts, table, candidates)

    def describe(self) -> dict[str, Any]:
        return {"kind": "table", "hash": self.table.digest, **self.table.describe()}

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
        are_logits = self.settings.loss.gives_logits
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

    def repeat(self, number: int, folder: Path | None = None) -> RepeatData:
        return self.encoded(*self.fitted(number), number, seed_of(self.settings, number), folder)

    def encoded(
        self, split: Split, encoder: Encoder, number: int, seed: int, folder: Path | None = None
    ) -> RepeatData:
        """The rows of a repeat or a fold, under its `number`."""

        def stored(name: str, rows: np.ndarray, encode: Any) -> Stored:
            if folder is None or not len(rows):
                return encode(self.table, rows, self.settings.dtype)
            pieces = np.array_split(rows, min(len(rows), self.repeat_bytes // _CHUNK_BYTES + 1))
            chunks = (encode(self.table, piece, self.settings.dtype) for piece in pieces)
            return _write_array(folder / f"{number}-{name}.npy", len(rows), chunks)

        training, selection, test = [
            Part(
                stored(f"x{n}", rows, encoder.inputs),
                stored(f"y{n}", rows, encoder.outputs),
                Part.some(self.table.weights, rows),
            )
            for n, rows in enumerate((split.training, split.selection, split.test))
        ]
        return RepeatData(
            number, seed, training, selection, test, self.scorer(encoder), encoder.widths
        )

    @property
    def repeat_bytes(self) -> int:
        return self.table.rows * sum(self.widths) * np.dtype(self.settings.dtype).itemsize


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
