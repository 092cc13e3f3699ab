"""What a study was run on, and how to run it again."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from harness.common.filenames import CONFIG
from harness.report.document import (
    Block,
    Bullets,
    Code,
    Columns,
    Facts,
    Fold,
    Grid,
    Paragraph,
    Section,
    titled,
)
from harness.report.wording.commands import Commands
from harness.report.wording.network import loss_text, network_text
from harness.report.wording.phrases import counted
from harness.verdict.results import Results

_MOST_COLUMNS = 40


def data_name(study: Results) -> str:
    """The table's file name or the built-in problem's, whichever system wrote the path."""
    settings = study.settings
    if settings.problem:
        return settings.problem.name or "A problem given in Python"
    return re.split(r"[/\\]", settings.table or settings.dataset or "Data given in Python")[-1]


def machine_facts(study: Results) -> list[tuple[str, str]]:
    """The hardware and the libraries."""
    environment = study.environment
    hardware = environment["hardware"]
    machine = [hardware["processor"], counted(hardware["cores"], "core"), hardware["system"]]
    return [
        ("Machine", ", ".join(machine)),
        ("Device", f"{hardware['device']}, {counted(environment['threads'], 'thread')} a run"),
        ("Versions", ", ".join(f"{name} {v}" for name, v in environment["versions"].items())),
    ]


def hardware_counts(study: Results) -> Counter[str]:
    """How many runs were timed on each kind of hardware."""
    return Counter(filter(None, study.runs["hardware"]))


def setup_section(study: Results) -> Section:
    """The data, the settings and the machine."""
    data = study.environment["data"]
    timed = [f"{name} ({counted(n, 'run')})" for name, n in hardware_counts(study).items()]
    machine = machine_facts(study) + ([("Timed on", "; ".join(timed))] if timed else [])
    left = titled("Data and settings", Facts(_study_facts(study)))
    right = titled("Environment", Facts(machine)) + titled("Notes", Bullets(data.get("notes", [])))
    folds = [
        *([_columns(data["columns"])] if "columns" in data else []),
        _algorithm_settings(study),
    ]
    return Section("Data and environment", [Columns([left, right]), *folds])


def repeating_section(study: Results, commands: Commands) -> Section:
    """The command, and what it will and will not give again."""
    settings = study.settings
    text = f"Its data or code came from Python, so call `compare` again, as set in `{CONFIG}`."
    blocks: list[Block] = [Paragraph(text, has_code=True)]
    if command := commands.afresh():
        text = "Run in the study's folder, this does it again in a new one:"
        blocks = [Paragraph(text), Code(command, "sh")]
    exceptions = {
        "Times are measured anew, so a close decision may go the other way.": True,
        "Another machine, library version or number of threads may round differently.": True,
        "stop.max_seconds ends training by the clock, so epochs and errors may differ.": (
            settings.stop.max_seconds is not None
        ),
        "repeats=auto stops when the pick is settled, so the number of repeats may differ.": (
            settings.repeats == "auto"
        ),
        "Some CUDA kernels are not deterministic, so epochs and errors may differ.": (
            settings.device != "cpu"
        ),
    }
    promise = "The same seed gives the same errors, epochs and memory, with these exceptions:"
    applying = [text for text, applies in exceptions.items() if applies]
    return Section("Repeating the study", [*blocks, Paragraph(promise), Bullets(applying)])


def _study_facts(study: Results) -> list[tuple[str, str]]:
    settings, data = study.settings, study.environment["data"]
    stopping = ("Stopping", _assignments(settings.stop.model_dump(exclude_none=True)))
    if settings.problem:
        return [
            ("Problem", _assignments(settings.plain()["problem"])),
            stopping,
            ("Seed", f"{settings.seed}; in a repeat, all algorithms share their starting weights"),
        ]
    parts = ", ".join(f"{rows:,} {part}" for part, rows in data["split"].items())
    by = f" by {settings.split.column}" if settings.split.column else ""
    penalty = settings.regularization
    penalized = "" if penalty.name == "none" else f" + {penalty.weight:g} times {penalty.name}"
    objective = study.environment["network"]["objective"].replace("_", " ")
    return [
        ("Data", f"{data_name(study)}, hash {data['hash'][:12]}"),
        ("Rows", f"{parts} ({settings.split.method} split{by})"),
        (
            "Network",
            f"{network_text(settings, study.environment)}, {settings.dtype}, {objective} gradients",
        ),
        ("Loss", loss_text(settings) + penalized),
        stopping,
        ("Seed", f"{settings.seed}; in a repeat, all algorithms share rows and starting weights"),
    ]


def _columns(columns: list[dict[str, Any]]) -> Fold:
    """Of a wide table, the columns that have most to tell."""

    def is_ordinary(column: dict[str, Any]) -> bool:
        return column["role"] == "numeric" and not column["missing"] and not column["detail"]

    telling = sorted(columns, key=lambda column: (column["role"] != "target", is_ordinary(column)))
    rows = [
        [str(column["name"]), column["role"], f"{column['missing']:,}", column["detail"]]
        for column in telling[:_MOST_COLUMNS]
    ]
    blocks: list[Block] = [Grid(["column", "role", "missing", "detail"], rows)]
    if (rest := len(columns) - len(rows)) > 0:
        blocks.append(Paragraph(f"And {rest:,} more, in environment.json.", "note"))
    return Fold(f"The {counted(len(columns), 'column')}", blocks)


def _algorithm_settings(study: Results) -> Fold:
    described = study.environment["identity"]["algorithm"]
    names = study.decision.matrix.algorithms
    entries = [(name, _assignments(described.get(name, {}))) for name in names]
    return Fold("Each algorithm's settings", [Facts(entries)])


def _assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(
        str(value) if key == "_target_" else f"{key}={value}" for key, value in values.items()
    )
