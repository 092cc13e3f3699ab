"""Between the user's values and a network's, fitted on training rows and stored with the model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from harness.common.errors import InputError
from harness.data.columns.block import Block, ColumnBlock, MatrixBlock
from harness.data.columns.reader import ColumnReader
from harness.data.encode.features import Feature, fit_features
from harness.data.encode.heads import by_head, chosen_classes, with_both_classes
from harness.data.encode.matching import match_columns
from harness.data.encode.new_columns import read_as
from harness.data.encode.novelty import novelty_notes
from harness.data.encode.ramps import Ramps
from harness.data.encode.stored import FORMAT, migrated, restored_feature, restored_target
from harness.data.encode.targets import Balance, Target
from harness.data.read.frames import records_as_frame
from harness.data.read.sources import read_source
from harness.data.screen.wild import NO_FENCES, tame
from harness.data.table import Table
from harness.data.values.categories import Label, places_among
from harness.data.values.cells import counted, shown
from harness.settings.data import AUTO, DataOptions

# In deviations: a wild cell outside the training rows must not overflow float32.
FARTHEST = 1e12
_QUANTILE_ROWS = 10_000


@dataclass(frozen=True)
class Encoder:
    """Imputes, scales and encodes inputs, and turns outputs back into the user's terms."""

    features: list[Feature]
    targets: list[Target]
    # Of the original table: every column's name, whether it had a header, its missing markers.
    columns: list[str]
    has_header: bool
    missing: tuple[str, ...]

    @classmethod
    def fit(
        cls, table: Table, training_rows: np.ndarray, balance: Balance = False, ramps: int = 0
    ) -> "Encoder":
        """Learn means, scales, categories, cycles and ramps from `training_rows` and no others."""
        rows = _places(table, training_rows)
        targets = [Target.fit(column, rows, balance) for column in table.target_columns]
        features = fit_features(table, rows)
        names = [entry.name for entry in table.entries]
        encoder = cls(features, targets, names, table.has_header, table.options.missing)
        return encoder._with_ramps(table, rows, ramps) if ramps else encoder

    @cached_property
    def input_names(self) -> list[str]:
        """The network's inputs: the standardized columns, categories and cycles, then ramps."""
        return [name for _, name in self._layout]

    @cached_property
    def plain_width(self) -> int:
        """How many inputs come before the ramps."""
        return len(self._layout) - sum(len(feature.ramps.means) for feature in self.features)

    def inputs_by_column(self) -> dict[str, list[int]]:
        """For each of the table's columns, the places of the inputs that it gives."""
        places: dict[str, list[int]] = {feature.form.name: [] for feature in self.features}
        for place, (feature, _) in enumerate(self._layout):
            places[feature.form.name].append(place)
        return places

    @property
    def classes(self) -> tuple[tuple[Label, ...], ...]:
        """Each target's labels; empty for regression."""
        return tuple(target.form.labels for target in self.targets if target.form.labels)

    @property
    def heads(self) -> tuple[int, ...]:
        """Each target's number of outputs, which for two classes is one; empty for regression."""
        return tuple(1 if len(labels) == 2 else len(labels) for labels in self.classes)

    @property
    def widths(self) -> tuple[int, int]:
        """The network's numbers of inputs and outputs."""
        return len(self.input_names), sum(self.heads) or len(self.targets)

    def inputs(self, table: Table, rows: np.ndarray | slice, dtype: DTypeLike) -> np.ndarray:
        """The network's inputs for some rows of the table that it was fitted on."""
        recodings = {}
        for place, (form, feature) in enumerate(zip(table.inputs, self.features, strict=True)):
            if form.labels != feature.form.labels:
                places = places_among(form.labels, feature.form.labels, form.match_case)
                recodings[place] = np.append(places, np.nan)  # the last is for missing cells
        return self._encode(table.block, _places(table, rows), dtype, recodings)

    def outputs(self, table: Table, rows: np.ndarray | slice, dtype: DTypeLike) -> np.ndarray:
        """What the network should give for those rows: standardized, 0/1 or one-hot."""
        values = _target_values(table, _places(table, rows))
        if not self.heads:
            means, deviations = _scales(self.targets)
            return ((values - means) / deviations).astype(dtype)
        out = np.zeros((len(values), sum(self.heads)), dtype)
        for codes, head in zip(values.T, by_head(out, self.heads), strict=True):
            if head.shape[1] == 1:
                head[:, 0] = codes
            else:
                head[np.arange(len(head)), codes.astype(int)] = 1
        return out

    def read_inputs(
        self, source: Any, dtype: DTypeLike, options: DataOptions | None = None
    ) -> np.ndarray:
        """The network's inputs for each row of a new path, DataFrame or array."""
        return self.read_with_notes(source, dtype, options)[0]

    def as_rows(self, source: Any) -> Any:
        """`source`, with any single record or list of records made a table."""
        return records_as_frame(source, [feature.form.name for feature in self.features])

    def read_with_notes(
        self, source: Any, dtype: DTypeLike, options: DataOptions | None = None
    ) -> tuple[np.ndarray, list[str]]:
        """The inputs, and what was skipped or is unlike the training rows."""
        options = options or AUTO
        forms = [feature.form for feature in self.features]
        settled: dict[str, Any] = {"missing": self.missing + options.missing}
        if not self.has_header and all(form.kind == "categorical" for form in forms):
            settled["header"] = options.header or False
        options = options.model_copy(update=settled)
        names, targets = [form.name for form in forms], [t.form.name for t in self.targets]
        raw = read_source(self.as_rows(source), options, names if self.has_header else ())
        positions = match_columns(raw, names, targets, self.columns, self.has_header)
        reader, notes = ColumnReader(raw, options), list(raw.notes)
        explained: set[int] = set()
        if raw.matrix is not None and all(form.kind == "numeric" for form in forms):
            block: Block = MatrixBlock(raw.matrix, positions, reader.marker_numbers)
        else:
            columns = [
                read_as(reader, *pair) for pair in zip(positions, self.features, strict=True)
            ]
            block = ColumnBlock([column.values for column in columns])
            notes += [note for column in columns for note in column.notes]
            explained = {place for place, column in enumerate(columns) if column.notes}
        notes += novelty_notes(self.features, block, reader, positions, explained)
        return self._encode(block, np.arange(len(block)), dtype, {}), notes

    def decode(self, values: np.ndarray, probabilities: bool = False) -> pd.DataFrame:
        """Standardized outputs in the user's units, or probabilities as the user's labels."""
        values = np.asarray(values, float)
        if not self.heads:
            if probabilities:
                raise InputError("a regression model has no class probabilities")
            names = [f"prediction{suffix}" for suffix in self.suffixes]
            return pd.DataFrame(self.in_units(values), columns=names)
        predictions, chances = {}, {}
        for suffix, target, head in zip(
            self.suffixes, self.targets, by_head(values, self.heads), strict=True
        ):
            labels, chosen = target.form.labels, chosen_classes(head, target.class_weights)
            # As objects, or 1 beside 1.5 would become 1.0.
            spelt = pd.Index(labels, dtype=object if len(set(map(type, labels))) > 1 else None)
            predictions[f"prediction{suffix}"] = spelt[chosen]
            for label, chance in zip(labels, with_both_classes(head).T, strict=True):
                chances[f"probability{suffix}_{label}"] = chance
        return pd.DataFrame(predictions | chances if probabilities else predictions)

    @property
    def suffixes(self) -> list[str]:
        """What tells one target's columns of predictions from another's."""
        return [f"_{t.form.name}" if len(self.targets) > 1 else "" for t in self.targets]

    def in_units(self, values: np.ndarray) -> np.ndarray:
        """Standardized outputs in the targets' own units, and within their bounds."""
        means, deviations = _scales(self.targets)
        bounds = np.array([target.bounds for target in self.targets]).T
        return np.clip(values * deviations + means, *bounds)

    def bound_notes(self, values: np.ndarray) -> list[str]:
        """A note for each bound that holds back some of the standardized outputs."""
        return [
            f"{shown(target.form.name)} was never {side} {bound:g} in training, so it is predicted "
            f"as {bound:g} where the network goes {side} that ({counted(count, 'row')})."
            for target, column in zip(self.targets, values.T, strict=False)
            for side, sign, bound in (("below", -1, target.floor), ("above", 1, target.ceiling))
            if bound is not None
            and (count := int((sign * (column * target.deviation + target.mean - bound) > 0).sum()))
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, which every later release must still read."""
        return {
            "format": FORMAT,
            "inputs": [asdict(feature) for feature in self.features],
            "targets": [asdict(target) for target in self.targets],
            "columns": list(self.columns),
            "has_header": self.has_header,
            "missing": list(self.missing),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Encoder":
        try:
            if stored["format"] > FORMAT:
                raise InputError("the model was saved by a later trainpick; upgrade to read it")
            stored = migrated(stored)
            return cls(
                features=[restored_feature(feature) for feature in stored["inputs"]],
                targets=[restored_target(target) for target in stored["targets"]],
                columns=list(stored["columns"]),
                has_header=stored["has_header"],
                missing=tuple(stored["missing"]),
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"the model's preprocessing is damaged ({error})") from None

    @cached_property
    def _scaled(self) -> list[int]:
        return [p for p, feature in enumerate(self.features) if feature.is_scaled]

    @cached_property
    def _layout(self) -> list[tuple[Feature, str]]:
        """Each input's column and name."""
        features = self.features
        return [
            *((features[place], features[place].form.name) for place in self._scaled),
            *((feature, name) for feature in features for name in feature.extra_names),
            *(
                (feature, f"{feature.form.name}:ramp{number}")
                for feature in features
                for number in range(1, len(feature.ramps.knots))
            ),
        ]

    def _with_ramps(self, table: Table, rows: np.ndarray, count: int) -> "Encoder":
        if len(rows) > _QUANTILE_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _QUANTILE_ROWS, replace=False))
        features = list(self.features)
        for place, values in zip(self._scaled, self.inputs(table, rows, float).T, strict=False):
            features[place] = replace(features[place], ramps=Ramps.fit(values, count))
        return replace(self, features=features)

    def _encode(
        self, block: Block, rows: np.ndarray, dtype: DTypeLike, recodings: dict[int, np.ndarray]
    ) -> np.ndarray:
        means, deviations = _scales([self.features[place] for place in self._scaled])
        factors = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        out = np.zeros((len(rows), len(self.input_names)), dtype)
        fences = {
            p: each.fences for p, each in enumerate(self.features) if each.fences != NO_FENCES
        }
        all_ramps = (self.features[place].ramps for place in self._scaled)
        ramped = {place: ramps for place, ramps in enumerate(all_ramps) if ramps.knots}
        for places, chunk in block.chunks(rows):
            tame(chunk, fences)
            scaled = chunk if len(means) == chunk.shape[1] else chunk[:, self._scaled]
            scaled -= means
            scaled *= factors
            if block.has_gaps or fences:
                scaled[np.isnan(scaled)] = 0
            np.clip(scaled, -FARTHEST, FARTHEST, out=scaled)
            out[places, : len(means)] = scaled
            if ramped:
                ramps = [each.of(scaled[:, place]) for place, each in ramped.items()]
                np.concatenate(ramps, axis=1, out=out[places, self.plain_width :])
        start = len(means)
        for place, feature in enumerate(self.features):
            if feature.extra_names:
                values, stop = block.column(place, rows), start + len(feature.extra_names)
                if place in recodings:
                    values = recodings[place][np.nan_to_num(values, nan=-1).astype(int)]
                feature.write_extras(values, out[:, start:stop])
                start = stop
        return out


def _places(table: Table, rows: np.ndarray | slice) -> np.ndarray:
    return np.arange(*rows.indices(table.rows)) if isinstance(rows, slice) else np.asarray(rows)


def _target_values(table: Table, rows: np.ndarray) -> np.ndarray:
    return np.stack([column.values[rows] for column in table.target_columns], axis=1, dtype=float)


def _scales(features: Sequence[Feature | Target]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([f.mean for f in features]), np.array([f.deviation for f in features])
