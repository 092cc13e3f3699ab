"""Which columns are targets, which are inputs, and which are left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.common.errors import InputError
from harness.data.columns.column import Column, Kind, setting_for
from harness.data.columns.identifiers import MIXED_UNITS, reason_to_leave_out
from harness.data.columns.inference import infer
from harness.data.columns.reader import ColumnReader
from harness.data.read.raw import RawTable
from harness.data.values.cells import is_empty, listed, shown
from harness.settings.data import DataOptions

_KINDS: tuple[Kind, ...] = ("numeric", "categorical", "date")
_KEPT_AS: dict[str, Kind] = {"identifier": "numeric", "identifier or free text": "categorical"}


@dataclass
class Roles:
    """What the user asked for, by the columns' positions."""

    targets: list[int]
    reserved: list[int]
    ignored: set[int]
    kinds: dict[int, Kind]
    notes: list[str] = field(default_factory=list)
    weights: int | None = None

    def read(self, reader: ColumnReader, position: int) -> Column:
        kind = self.kinds.get(position)
        return reader.read(position, kind) if kind else infer(reader, position)

    def read_inputs(self, reader: ColumnReader) -> tuple[dict[int, Column], dict[int, str]]:
        """The input columns, and the reason why each other column is not one."""
        raw = reader.raw
        inputs, left_out, guessed = {}, {}, dict[str, list[str]]()
        for position in raw.occupied:
            if position in self.targets:
                continue
            if position in self.ignored:
                left_out[position] = "listed in data.ignore"
            elif position in self.kinds:
                inputs[position] = self.read(reader, position)
            elif position == self.weights:
                left_out[position] = "weights the rows"
            elif position in self.reserved:
                left_out[position] = "splits the rows"
            elif raw.matrix is not None and position < raw.matrix.shape[1]:
                inputs[position] = reader.as_given(position)
            else:
                column = infer(reader, position)
                if reason := reason_to_leave_out(column, raw, position):
                    left_out[position] = reason
                    guessed.setdefault(reason, []).append(raw.names[position])
                else:
                    inputs[position] = column
        if not inputs:
            raise _no_inputs(raw, left_out)
        self.notes += [
            f"Left out {listed(names, 10)}: {reason}{_remedy(reason, names)}."
            for reason, names in guessed.items()
        ]
        return inputs, left_out


def _remedy(reason: str, names: list[str]) -> str:
    if kind := _KEPT_AS.get(reason):
        return f" ({setting_for(names[0], kind)} keeps {'the first' if names[1:] else 'it'})"
    return " (write each column in one unit to use it)" if reason == MIXED_UNITS else ""


def assign_roles(
    raw: RawTable, target: Sequence[str | int], options: DataOptions, reserved: Sequence[str]
) -> Roles:
    """Look up the columns that the user named, and choose the target if none was."""
    roles = Roles(raw.find(target), raw.find(reserved), set(raw.find(options.ignore)), {})
    for kind in _KINDS:
        for position in raw.find(getattr(options, kind)):
            if position in roles.kinds or position in roles.ignored:
                other = roles.kinds.get(position, "ignore")
                name = shown(raw.names[position])
                raise InputError(f"{name} is in both data.{kind} and data.{other}")
            roles.kinds[position] = kind
    if raw.targets and not set(roles.targets) <= set(raw.targets):
        raise InputError("with a pair (x, y) the targets are in y; name no other")
    roles.ignored |= set(raw.targets).difference(roles.targets or raw.targets)
    roles.targets = roles.targets or raw.targets
    spoken_for = roles.ignored.union(roles.reserved)
    if not roles.targets:
        free = (p for p in reversed(raw.occupied) if p not in spoken_for)
        last = next((p for p in free if not is_empty(raw.columns[p])), None)
        if last is None:
            raise InputError("no column is left to be the target")
        if any(p > last and p not in spoken_for for p in raw.occupied):
            raise InputError("the last column is empty; choose the target with --target")
        roles.targets = [last]
    if clash := spoken_for.intersection(roles.targets):
        name = shown(raw.names[min(clash)])
        raise InputError(f"the target {name} cannot also be in data.ignore or split.column")
    return roles


def _no_inputs(raw: RawTable, left_out: dict[int, str]) -> InputError:
    if len(raw.occupied) == 1:
        hint = "; if it should have more, set data.separator" if raw.separator else ""
        return InputError(f"the table has one column, and needs an input beside its target{hint}")
    reasons = "".join(f"; {shown(raw.names[p])}: {why}" for p, why in list(left_out.items())[:3])
    return InputError(
        f"no column is left as an input{reasons} (data.numeric or data.categorical keeps one)"
    )
