"""Finding a model's input columns in a new table."""

from collections.abc import Sequence

from harness.common.errors import InputError
from harness.data.read.raw import RawTable
from harness.data.values.cells import counted, is_empty, listed, shown


def match_columns(
    raw: RawTable,
    inputs: Sequence[str],
    targets: Sequence[str],
    columns: Sequence[str],
    by_name: bool,
) -> list[int]:
    """The position in `raw` of each input, which was among `columns` in the original table."""
    if raw.targets:
        raw = RawTable(raw.columns[: raw.targets[0]], raw.headings[: raw.targets[0]])
    table = f"the sheet {shown(raw.sheet)} (data.sheet picks another)" if raw.sheet else "the table"
    if by_name and any(raw.headings):
        if absent := [name for name in inputs if not raw.matches(name)]:
            raise InputError(
                f"{table} lacks the model's {'input' if len(absent) == 1 else 'inputs'} "
                f"{listed(absent)}; it has {listed([raw.names[p] for p in raw.occupied], 10)}"
            )
        return [position for name in inputs for position in raw.find([name])]

    everything = list(range(len(raw.columns)))
    filled = [position for position in everything if not is_empty(raw.columns[position])]
    layouts = [columns, [name for name in columns if name not in targets], inputs]
    for positions in (everything, filled):
        for layout in layouts:
            if len(layout) == len(positions):
                places = dict(zip(layout, positions, strict=True))
                return [places[name] for name in inputs]
    widths = " or ".join(str(width) for width in sorted({len(layout) for layout in layouts}))
    raise InputError(
        f"{table} has {counted(len(raw.columns), 'column')}, which are matched by position "
        f"for want of names, and the model needs {widths}"
    )
