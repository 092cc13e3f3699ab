"""Writing a study's folder: claiming it, refusing other studies' runs, and the summary files."""

import json
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.common.errors import InputError
from harness.common.filenames import (
    ALL_FILES,
    CONCLUSIONS,
    CONFIG,
    DECISION,
    ENVIRONMENT,
    HISTORY,
    LOCK,
    MATRIX,
    RUNS,
    SCRATCH_PREFIX,
)
from harness.common.files import csv_line, csv_text, write_whole
from harness.common.machine import processor_name, usable_cores
from harness.records.ledger import history_frame, runs_frame
from harness.records.run import COLUMNS, Outcome
from harness.report.publish import write_reports
from harness.settings.migration import FORMAT
from harness.study.config_file import settings_text
from harness.study.fingerprint import is_users
from harness.study.identity import identity_of, require_same
from harness.study.networks import network_of
from harness.study.plans.base import Plan
from harness.study.stored import Study, read_environment
from harness.verdict.results import is_of_this_release

_LIBRARIES = ("trainpick", "torch", "numpy", "scipy", "pandas", "scikit-learn", "hydra-core")


def environment_of(plan: Plan, choice: dict[str, Any] | None = None) -> dict[str, Any]:
    """The content of environment.json. A `choice` is kept if it is of this network."""
    if (
        choice
        and not network_of(plan.settings).items() <= choice["candidates"][choice["chosen"]].items()
    ):
        choice = None
    weights = [weight for weight in plan.network.parameters() if weight.requires_grad]
    return {
        "format": FORMAT,
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in (*_LIBRARIES, *_other_libraries(plan))},
        "hardware": {
            "processor": processor_name(),
            "cores": usable_cores(),
            "system": f"{platform.system()} {platform.machine()}",
            "device": plan.settings.device,
        },
        "threads": plan.settings.threads,
        "data": {
            **plan.describe(),
            "split": dict(zip(("training", "selection", "test"), plan.sizes, strict=True)),
        },
        "network": {
            "inputs": plan.widths[0],
            "outputs": plan.widths[1],
            "heads": plan.recipe.loss.heads or [],
            "parameters": sum(weight.numel() for weight in weights),
            "objective": plan.objective,
        },
        "choice": choice,
        "code_folders": _code_folders(plan),
        "identity": identity_of(plan),
    }


def _named_modules(plan: Plan) -> set[str]:
    """The top-level modules that the settings name, other than torch and trainpick."""
    named = re.findall(r"'(\w+)[.:][\w.]+'", repr(plan.settings.plain()))
    return (set(named) & sys.modules.keys()) - {"torch", "harness", "__main__"}


def _other_libraries(plan: Plan) -> list[str]:
    """The installed packages that other people's optimizers, networks and losses come from."""
    modules = _named_modules(plan)
    found = packages_distributions() if modules else {}
    return sorted(name for module in modules for name in found.get(module, ()))


def _code_folders(plan: Plan) -> list[str]:
    """Where the user's own modules are imported from."""
    modules = [sys.modules[name] for name in _named_modules(plan)]
    files = [Path(str(module.__file__)).absolute() for module in modules if is_users(module)]
    return sorted({str(file.parents[file.stem == "__init__"]) for file in files})


class Folder:
    """A study's folder, while this process holds it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._measures: list[str] = []

    @classmethod
    @contextmanager
    def claimed(cls, path: Path) -> Iterator["Folder"]:
        """Hold `path` for a study. One that holds anything else is left untouched."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; --out needs a folder")
        _check_ours(path)
        path.mkdir(parents=True, exist_ok=True)
        with held(path):
            yield cls(path)

    def choice(self) -> dict[str, Any] | None:
        """How the network of the study that is here was chosen, if it was."""
        is_study = (self.path / ENVIRONMENT).exists()
        return read_environment(self.path).get("choice") if is_study else None

    def begin(self, plan: Plan, environment: dict[str, Any]) -> None:
        """Record the study, unless it would make stale the runs that are here."""
        path, self._measures = self.path, list(plan.settings.measures)
        if (path / ENVIRONMENT).exists():
            stored = read_environment(path)["identity"]
            require_same(path, stored, environment["identity"])
            # The runs of an algorithm that is left out for now stay valid only with its settings.
            known = stored["algorithm"] | environment["identity"]["algorithm"]
            environment["identity"] = environment["identity"] | {"algorithm": known}
        for leftover in path.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(leftover)
        write_whole(path / ENVIRONMENT, json.dumps(environment, indent=2) + "\n")
        write_whole(path / CONFIG, settings_text(plan.settings, path))

    def withdraw_conclusions(self) -> None:
        """Remove what further runs will outdate. A model stays until there is another."""
        for name in CONCLUSIONS:
            (self.path / name).unlink(missing_ok=True)

    def write_runs(self, outcomes: Sequence[Outcome]) -> None:
        """Write the two tables anew."""
        write_whole(self.path / RUNS, csv_text(runs_frame(outcomes, self._measures)))
        write_whole(self.path / HISTORY, csv_text(history_frame(outcomes)))

    def append_run(self, outcome: Outcome) -> None:
        """Add a run to runs.csv."""
        row = outcome.run.row()
        with (self.path / RUNS).open("a", encoding="utf-8", newline="") as file:
            file.write(csv_line(row.get(name) for name in (*COLUMNS, *self._measures)))

    def conclude(self, study: Study) -> None:
        """Write the matrix, the decision, the model and the report."""
        if study.card is not None:
            study.model.save(self.path)
        write_conclusions(study)


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Keep other processes out of a study's folder."""
    try:
        with FileLock(path / LOCK, blocking=False):
            yield
    except Timeout:
        raise InputError(f"{path} is in use by another trainpick process") from None


def is_from_another_release(path: Path) -> bool:
    """Whether the study in `path` was trained by other code than this."""
    return not is_of_this_release(read_environment(path))


def write_conclusions(study: Study) -> None:
    """Write the matrix, the decision and the report."""
    assert study.folder is not None
    write_whole(study.folder / MATRIX, csv_text(study.matrix.reset_index()))
    write_whole(study.folder / DECISION, json.dumps(study.verdict.to_dict(), indent=2) + "\n")
    write_reports(study)


def _check_ours(path: Path) -> None:
    if not (path / ENVIRONMENT).exists():
        for name in ALL_FILES:
            if os.path.lexists(path / name):
                raise InputError(f"{path} is not a study, and its {name} would be overwritten")
    elif is_from_another_release(path):
        raise InputError(
            f"{path} is from another release, whose runs do not compare with this one's, so only"
            f" decision.* can change; to train it afresh: trainpick run {path / CONFIG} --out NEW"
        )
