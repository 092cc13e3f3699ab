"""The built-in problems, each described by a card in datasets/builtin."""

from importlib.resources import files
from typing import TYPE_CHECKING

import yaml

from harness.common.errors import InputError, unknown
from harness.common.schema import Schema
from harness.data.read.limits import check_shape
from harness.settings.data import AUTO, DataOptions

if TYPE_CHECKING:
    from collections.abc import Sequence

    from harness.data.read.raw import RawTable
    from harness.data.table import Table

_CARDS = files("trainpick_datasets")


class Card(Schema):
    """What a built-in problem is. A generated one has a default size."""

    name: str
    description: str
    credit: str
    task: str
    hidden: list[int]
    rows: int | None = None
    inputs: int | None = None


def names() -> list[str]:
    """The names that `dataset=` takes."""
    entries = (entry.name for entry in _CARDS.iterdir())
    return sorted(entry.removesuffix(".yaml") for entry in entries if entry.endswith(".yaml"))


def card(name: str) -> Card:
    if name not in names():
        raise unknown("dataset", name, names())
    text = _CARDS.joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    return Card.checked({"name": name, **yaml.safe_load(text)})


def load_builtin(
    name: str,
    task: str | None = None,
    options: DataOptions = AUTO,
    reserved: "Sequence[str]" = (),
) -> "Table":
    """A built-in problem as a typed table."""
    # Listing the cards should not wait for pandas.
    from harness.data.table import type_table

    about = card(name)
    if about.rows and about.inputs:
        raw = _generated(name, options.rows or about.rows, options.inputs or about.inputs)
    elif options.rows or options.inputs:
        raise InputError(f"data.rows and data.inputs size generated problems; {name} is real data")
    else:
        raw = _bundled(name, as_classes=(task or about.task) == "classification")
    return type_table(raw, (), task or about.task, options, reserved)


def _generated(name: str, rows: int, inputs: int) -> "RawTable":
    from harness.data.generated import FORMULAS, generate
    from harness.data.read.frames import from_memory

    formula = FORMULAS[name]
    if not formula.min_inputs <= inputs <= (formula.max_inputs or inputs):
        bound = "exactly" if formula.max_inputs else "at least"
        raise InputError(f"{name} needs data.inputs of {bound} {formula.min_inputs}")
    check_shape(rows, inputs)
    raw = from_memory(generate(formula, rows, inputs))
    raw.headings[:inputs] = [f"x{number}" for number in range(1, inputs + 1)]
    return raw


def _bundled(name: str, as_classes: bool) -> "RawTable":
    from sklearn import datasets

    from harness.data.read.frames import from_memory

    # Only the diabetes data comes scaled, by all its rows, unless asked not to.
    bunch = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    is_named = as_classes and "target_names" in bunch
    raw = from_memory((bunch.data, bunch.target_names[bunch.target] if is_named else bunch.target))
    raw.headings[:] = [*map(str, bunch.feature_names), "target"]
    return raw
