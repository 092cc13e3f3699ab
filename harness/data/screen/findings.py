"""Screening a table before it is used: what to set aside, and what to tell the user."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from harness.data.columns.block import Block, Survey
from harness.data.columns.column import Column, setting_for
from harness.data.columns.reader import ColumnReader
from harness.data.screen.leaks import (
    Tie,
    formula_terms,
    is_predicted,
    ties,
    without_tails,
)
from harness.data.screen.sample import Sample, linear_fit, standard_scores
from harness.data.screen.wild import (
    NO_FENCES,
    Fences,
    WildCells,
    can_slip,
    find_fences,
    is_singled_out,
    slipped_decimals,
    tame,
)
from harness.data.values.cells import counted, listed, shown

_MOST_NAMED_CELLS = 5
_MOST_GROUP_ROWS = 200


@dataclass
class Findings:
    """What screening found. Columns go by their positions in the source."""

    fences: dict[int, Fences] = field(default_factory=dict)
    wild_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of the source
    restatements: dict[int, str] = field(default_factory=dict)  # each with its target's name
    notes: list[str] = field(default_factory=list)


@dataclass
class Screen:
    """Looks for wild cells and leaks, in all columns but those that the user gave a type."""

    reader: ColumnReader
    inputs: dict[int, Column]
    targets: dict[int, Column]
    block: Block
    survey: Survey
    typed: Collection[int]

    def __post_init__(self) -> None:
        self._found = Findings()
        self._positions = list(self.inputs)
        self._rows = np.arange(len(self.block))
        self._sample = Sample.of([column.form for column in self.inputs.values()], self.block)

    def findings(self) -> Findings:
        """Screen the table."""
        is_sound = self._set_wild_cells_aside()
        sample = self._sample.only(is_sound[self._sample.rows])
        if len(self.inputs) > 1:
            for target in self.targets.values():
                self._find_leaks(without_tails(sample, target), target)
        return self._found

    def _set_wild_cells_aside(self) -> np.ndarray:
        """Fence the inputs in, and give the rows whose targets are sound."""
        inputs, targets = self._wild_cells(known=())
        found = (*inputs.values(), *targets.values())
        if codes := {code for wild in found for code in wild.code_fences if code is not None}:
            inputs, targets = self._wild_cells(known=codes)
        # A row that is far out in both an input and a target is a giant, and no slip.
        giants = np.intersect1d(_slips(inputs), _slips(targets))
        inputs = {place: wild.without(giants) for place, wild in inputs.items()}
        # Wild cells explain nothing, since an outage puts its code in several columns at once.
        suspect = {place: wild.fences for place, wild in inputs.items()}
        for place, wild in inputs.items():
            is_data = partial(self._is_data, fences=suspect, witnesses=targets)
            inputs[place] = wild.unexplained(is_data, is_target=False)
        fences = {place: wild.fences for place, wild in inputs.items()}
        tame(self._sample.values, fences)

        is_data = partial(self._is_data, fences=fences, witnesses=None)
        is_sound = np.ones(len(self._rows), bool)
        for position, wild in targets.items():
            rows = wild.without(giants).unexplained(is_data, is_target=True).rows
            slips = np.setdiff1d(self._slipped(position, wild.rows, fences), giants)
            if len(rows := rows if is_data(slips) else np.union1d(rows, slips)):
                is_sound[rows] = False
                self._found.notes.append(self._note(position, rows, "dropped"))
        self._found.wild_rows = self.block.in_source(np.flatnonzero(~is_sound))

        notes = []
        for place, wild in inputs.items():
            if len(rows := wild.rows[is_sound[wild.rows]]):
                self._found.fences[self._positions[place]] = wild.fences
                notes.append(self._note(self._positions[place], rows, "counted as missing"))
        if more := len(notes[_MOST_NAMED_CELLS:]):
            notes[_MOST_NAMED_CELLS:] = [f"The same goes for {counted(more, 'more column')}."]
        self._found.notes += notes
        return is_sound

    def _wild_cells(
        self, known: Collection[float]
    ) -> tuple[dict[int, WildCells], dict[int, WildCells]]:
        """Those of the inputs by their places, and those of the targets by their positions."""
        # An input is read whole only if the sample, with the extremes of all rows, is suspect.
        glimpse = self._sample.values
        if len(glimpse) < len(self._rows):
            glimpse = np.vstack([glimpse, self.survey.least, self.survey.greatest])
        inputs = {
            place: WildCells.of(self.block.column(place, self._rows), known)
            for place, (position, column) in enumerate(self.inputs.items())
            if self._is_open(position, column)
            and find_fences(glimpse[:, place], known)[1] != NO_FENCES
        }
        targets = {
            position: WildCells.of(column.values.astype(float), known)
            for position, column in self.targets.items()
            if self._is_open(position, column)
        }
        return inputs, targets

    def _is_open(self, position: int, column: Column) -> bool:
        return column.form.kind == "numeric" and position not in self.typed

    def _is_data(
        self, rows: np.ndarray, fences: dict[int, Fences], witnesses: dict[int, WildCells] | None
    ) -> bool:
        """Whether an input singles the rows out, or a target if given the targets' wild cells."""
        is_other = ~np.isin(self._sample.rows, rows)
        if len(rows) < 2 or not is_other.any():
            return False
        some = rows[:: -(-len(rows) // _MOST_GROUP_ROWS)]
        chunks = [chunk for _, chunk in self.block.chunks(some)]
        values = tame(np.vstack([*chunks, self._sample.values[is_other]]), fences)
        # A span of dates marks an outage, and explains no value.
        values[:, [form.kind == "date" for form in self._sample.forms]] = np.nan
        if witnesses is not None:
            for position, target in self.targets.items():
                column = target.values[np.r_[some, self._sample.rows[is_other]]].astype(float)
                if position in witnesses:
                    column[witnesses[position].code_fences.exclude(column)] = np.nan
                values = np.column_stack([values, column])
        weight = (len(self._rows) - len(rows)) / is_other.sum() * len(some) / len(rows)
        return is_singled_out(values[: len(some)], values[len(some) :], weight)

    def _slipped(self, position: int, wild: np.ndarray, fences: dict[int, Fences]) -> np.ndarray:
        """The rows with a slipped decimal among all but the `wild`, by a fit to the sample."""
        rows = np.delete(self._rows, wild)
        values = self.targets[position].values[rows].astype(float)
        sample = self._sample.only(~np.isin(self._sample.rows, wild))
        if not can_slip(values):
            return rows[:0]
        left = np.column_stack([np.log10(values), standard_scores(values)])
        sampled = left[np.searchsorted(rows, sample.rows)]
        weights = linear_fit(sample.terms(sample.values), sampled)[0]
        for places, chunk in self.block.chunks(rows):
            left[places] -= sample.terms(tame(chunk, fences)) @ weights
        return rows[slipped_decimals(*left.T)]

    def _note(self, position: int, rows: np.ndarray, fate: str) -> str:
        cell = self.reader.cell(position, int(self.block.in_source(rows)[0]))
        setting = setting_for(self.reader.raw.names[position], "numeric")
        return (
            f"In {cell}, which stands apart from the other values like a slip or a code: "
            f"{counted(len(rows), 'row')} {fate} ({setting} takes the column as it is)."
        )

    def _find_leaks(self, sample: Sample, target: Column) -> None:
        name, values = target.form.name, target.values[sample.rows].astype(float)
        found = self._found
        tied = {self._positions[p]: tie for p, tie in ties(sample, target.form, values).items()}
        exact = [position for position, tie in tied.items() if tie >= Tie.EXACT]
        # An exact tie may be a law, and without it there may be nothing to learn.
        places = [self._positions.index(position) for position in exact]
        least = (
            Tie.EXACT if exact and is_predicted(sample, target.form, values, places) else Tie.COPY
        )
        leaks = [each for each in exact if tied[each] >= least and each not in self.typed]
        if leaks and len({*leaks, *found.restatements}) < len(self.inputs):
            found.restatements |= dict.fromkeys(leaks, name)
            found.notes.append(
                f"Left out {self._listed(leaks)}: the target {shown(name)} in another form "
                "(data.numeric or data.categorical keeps one)."
            )
        named, how = [each for each in exact if each not in found.restatements], "exactly"
        if not named and target.form.kind == "numeric":
            free = [p for p, each in enumerate(self._positions) if each not in found.restatements]
            named = [self._positions[place] for place in formula_terms(sample, values, free)]
        if not named:
            named, how = [each for each in tied if each not in exact], "almost exactly"
        if named:
            found.notes.append(
                f"The target {shown(name)} follows {how} from {self._listed(named)}. List in "
                "data.ignore any column that will not be known when you predict."
            )

    def _listed(self, positions: list[int]) -> str:
        return listed([self.inputs[position].form.name for position in positions], 12)


def _slips(columns: dict[int, WildCells]) -> np.ndarray:
    return np.concatenate([np.empty(0, int), *(wild.slips for wild in columns.values())])
