"""A study's results, in memory or read back from its folder. Imports neither torch nor Hydra."""

import json
from contextlib import suppress
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle

from harness.common.errors import InputError
from harness.common.filenames import CONFIG, DECISION, ENVIRONMENT, HISTORY, RUN_FILES, RUNS
from harness.common.files import read_versioned
from harness.records.ledger import Ledger
from harness.records.tables import read_history, read_runs
from harness.settings.migration import FORMAT
from harness.study.config_file import read_settings
from harness.verdict.results import Results


class Study(Results):
    """A study's results, with the model that its pick trained."""

    @cached_property
    def model(self) -> Any:
        """The `Model` that the pick trained, or for tensors or a problem its `TensorModel`."""
        from harness.model.saved import load_model

        if self.folder is None:
            raise InputError("there is no model, because final=none or no algorithm was picked")
        return load_model(self.folder)

    def repeat(self, number: int = 0, data: Any = None) -> Any:
        """That repeat's rows and starting network, to train as the study did, or otherwise.

        `data` is the table or the pair `(x, y)`, if the study got it from Python.
        """
        from harness.study.replica import Replica

        return Replica(self, number, data)

    def __getstate__(self) -> bytes:
        """By cloudpickle, since the settings may hold the user's lambdas and local classes."""
        return cloudpickle.dumps(vars(self) | {"history": self.history, "_history": None})

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __repr__(self) -> str:
        from harness.report.publish import text_summary

        return text_summary(self)

    def _repr_html_(self) -> str:
        from harness.report.publish import html_fragment

        return html_fragment(self)


def load_study(folder: str | PathLike[str]) -> Study:
    """The study in `folder`, with as many runs as it has finished."""
    folder = Path(folder)
    environment, settings = read_environment(folder), read_settings(folder / CONFIG)
    # Absolute, because the history and the model are read later, perhaps from another folder.
    here, objective = folder.absolute(), environment["network"]["objective"]
    ledger = Ledger(here, settings.algorithms, objective)
    counted = None
    if (folder / DECISION).exists():
        with suppress(ValueError, KeyError, TypeError):
            counted = json.loads((folder / DECISION).read_bytes())["repeats"]
    most = settings.auto_repeats.max if settings.repeats == "auto" else settings.repeats
    runs = read_runs(folder / RUNS, ledger, counted or most, settings.measures)
    if counted and len(runs) < (wanted := counted * len(settings.algorithms)):
        raise InputError(
            f"{folder / RUNS} is cut short: it has {len(runs)} of the study's {wanted} runs,"
            f" and {RUN_FILES}/ lacks the others"
        )
    if runs.empty:
        raise InputError(f"the study in {folder} has no finished runs")
    return Study(
        settings, environment, runs, partial(read_history, here / HISTORY, ledger, runs), here
    )


def read_environment(folder: Path) -> dict[str, Any]:
    """The content of environment.json, which is what marks a folder as a study's."""
    if not (folder / ENVIRONMENT).is_file():
        cause = f"it has no {ENVIRONMENT}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a study's folder: {cause}")
    environment = read_versioned(folder / ENVIRONMENT, FORMAT)
    if not {"versions", "network", "identity"} <= environment.keys():
        raise InputError(f"{folder / ENVIRONMENT} is damaged, or is not trainpick's")
    return environment
