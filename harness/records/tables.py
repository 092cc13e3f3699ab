"""Reading runs.csv and history.csv. What they lack, if cut short, comes from the ledger."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import pandas as pd

from harness.common.errors import InputError
from harness.common.files import csv_text
from harness.records.ledger import Ledger, history_frame, runs_frame
from harness.records.run import DEFAULTS, HISTORY_COLUMNS, TEXT_COLUMNS

_WHOLE_COLUMNS = ("repeat", "epochs", "best_epoch", "epoch")


def read_runs(path: Path, ledger: Ledger, repeats: int, measures: Iterable[str]) -> pd.DataFrame:
    """The runs of a study of so many repeats, in order."""
    runs = _read(path, ("algorithm", "repeat"))
    runs = runs.assign(**{name: DEFAULTS[name] for name in DEFAULTS if name not in runs})
    counts = runs["repeat"].value_counts().to_dict()
    lacking = [n for n in range(repeats) if counts.get(n, 0) < len(ledger.algorithms)]
    if outcomes := ledger.whole_repeats(lacking):
        runs = _mended(runs, _parsed(csv_text(runs_frame(outcomes, measures)).encode()))
    # Runs are appended as they end, which need not be in the order they were listed.
    place = runs["algorithm"].map({name: n for n, name in enumerate(ledger.algorithms)})
    runs = runs.assign(place=place).sort_values(["repeat", "place"])
    return runs.drop(columns="place").reset_index(drop=True)


def read_history(path: Path, ledger: Ledger, runs: pd.DataFrame) -> pd.DataFrame:
    """The history of these runs."""
    history = _read(path, HISTORY_COLUMNS)
    last = history.drop_duplicates(["repeat", "algorithm"], keep="last")
    found = set(zip(last["repeat"], last["algorithm"], last["epoch"], strict=True))
    trained = runs[runs["stop_reason"] != ""]
    ends = set(zip(trained["repeat"], trained["algorithm"], trained["epochs"], strict=True))
    if outcomes := ledger.whole_repeats(sorted({repeat for repeat, _, _ in ends - found})):
        history = _mended(history, _parsed(csv_text(history_frame(outcomes)).encode()))
    return history


def _mended(table: pd.DataFrame, repeats: pd.DataFrame) -> pd.DataFrame:
    kept = table[~table["repeat"].isin(repeats["repeat"])]
    return pd.concat([kept, repeats], ignore_index=True) if len(kept) else repeats


def _read(path: Path, columns: tuple[str, ...]) -> pd.DataFrame:
    """A growing CSV file of ours, less any last line that an interruption cut short."""
    content = path.read_bytes() if path.exists() else b""
    try:
        frame = _parsed(content.rpartition(b"\n")[0] or ",".join(columns).encode())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not set(columns) <= set(frame.columns):
        raise InputError(f"{path} is damaged: it lacks the columns {' and '.join(columns)}")
    return frame


def _parsed(content: bytes) -> pd.DataFrame:
    frame = pd.read_csv(BytesIO(content), dtype=object, keep_default_na=False, na_values=[""])
    numbers = [name for name in frame if name not in TEXT_COLUMNS]
    # Python's own parser, because older pandas reads a float's last digit wrongly.
    frame = frame.astype({name: int if name in _WHOLE_COLUMNS else float for name in numbers})
    return frame.assign(**{n: frame[n].fillna("").astype(str) for n in TEXT_COLUMNS if n in frame})
