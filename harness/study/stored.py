"""A study's results, in memory or read back from its folder. Imports neither torch nor Hydra."""

from functools import cached_property
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from harness.common.errors import InputError
from harness.common.filenames import CONFIG, ENVIRONMENT, HISTORY, RUNS
from harness.common.files import read_versioned
from harness.records.run import DEFAULTS, HISTORY_COLUMNS, TEXT_COLUMNS
from harness.settings.migration import FORMAT
from harness.study.config_file import read_settings
from harness.verdict.results import Results

if TYPE_CHECKING:
    from harness.model.saved import Model


class Study(Results):
    """A study's results, with the model that its pick trained."""

    @cached_property
    def model(self) -> "Model":
        """The pick's network from its repeat with the least selection error, ready to predict."""
        from harness.model.saved import load_model

        if self.folder is None:
            raise InputError("there is no model, because no algorithm was picked")
        return load_model(self.folder)

    def __repr__(self) -> str:
        from harness.report.publish import text_summary

        return text_summary(self)

    def _repr_html_(self) -> str:
        from harness.report.publish import html_fragment

        return html_fragment(self)


def load_study(folder: str | PathLike[str]) -> Study:
    """The study in `folder`, with as many runs as it has finished."""
    folder = Path(folder)
    if not (folder / ENVIRONMENT).is_file():
        cause = f"it has no {ENVIRONMENT}" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a study's folder: {cause}")
    environment = read_versioned(folder / ENVIRONMENT, FORMAT)
    runs = _read_rows(folder / RUNS)
    if runs.empty:
        raise InputError(f"the study in {folder} has no finished runs")
    runs = runs.assign(**{name: DEFAULTS[name] for name in DEFAULTS if name not in runs})
    # Runs are appended as they end, which need not be in the order they were listed.
    settings = read_settings(folder / CONFIG)
    place = runs["algorithm"].map({name: n for n, name in enumerate(settings.algorithms)})
    runs = runs.assign(place=place).sort_values(["repeat", "place"]).drop(columns="place")

    def history() -> pd.DataFrame:
        return _read_rows(folder / HISTORY).reindex(columns=list(HISTORY_COLUMNS))

    return Study(settings, environment, runs.reset_index(drop=True), history, folder)


def _type_of(column: str) -> type:
    return int if column in ("repeat", "epochs", "best_epoch", "epoch") else float


def _read_rows(path: Path) -> pd.DataFrame:
    """A growing CSV file of ours, less any last line that an interruption cut short."""
    content = path.read_bytes() if path.exists() else b""
    if b"\n" not in content:
        return pd.DataFrame()
    try:
        frame = pd.read_csv(
            BytesIO(content[: content.rindex(b"\n")]),
            dtype=object,
            keep_default_na=False,
            na_values=[""],
        )
        # Python's own parser, because older pandas reads a float's last digit wrongly.
        frame = frame.astype({name: _type_of(name) for name in frame if name not in TEXT_COLUMNS})
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not {"algorithm", "repeat"} <= set(frame.columns):
        raise InputError(f"{path} is damaged: it lacks the columns algorithm and repeat")
    return frame.assign(**{n: frame[n].fillna("").astype(str) for n in TEXT_COLUMNS if n in frame})
