"""Cells as categories, with the spellings of one category brought together."""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from harness.data.values.cells import MISSING, Cells, cell_text, distinct, tidy
from harness.data.values.numbers import CASED_UNIT

Label: TypeAlias = str | int | float | bool

_DECIMAL = re.compile(r"([+-]?\d+)[.,](\d*?)0*")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")
_PADDED_DECIMAL = r"^\d+\.\d*[1-9]0+$"  # such as 1.10, which as a code is not 1.1
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")
_SHORT_ANSWERS = {"y", "n", "t", "f", "m", "no", "ok"}


@dataclass(frozen=True)
class Categories:
    """A column read as categories. `values` holds places in `labels`, and NaN where missing."""

    values: np.ndarray
    labels: tuple[Label, ...]
    match_case: bool
    merged: tuple[str, str] | None = None  # two spellings that were taken for one category


def read_categories(
    cells: Cells,
    markers: Collection[str] = (),
    match_case: bool | None = None,
    untyped: bool = False,
) -> Categories:
    """The sorted categories, each under its commonest spelling.

    With `untyped`, for the text of a file, labels are given as numbers if all are spelt as
    Python spells numbers.
    """
    spellings, places = _spellings(cells)
    keys = [label_key(spelling) for spelling in spellings]
    counts = np.bincount(places, minlength=len(keys))
    twins = _twins(spellings)
    apart = [one for one, other in twins if match_case or counts[[one, other]].min() > 1]
    for place in apart:
        keys[place] = str(spellings[place])
    absent = {*MISSING, *map(label_key, markers)}
    # Among codes such as EU and AS, NA is North America.
    if all(re.fullmatch("[A-Z]{2}|", key) for key in keys) and len(keys) > 2:
        absent -= {"na"}.difference(markers)
    present = [place for place, key in enumerate(keys) if key.casefold() not in absent]
    if match_case is None:
        match_case = _case_matters([keys[place] for place in present])
    if not match_case:
        keys = list(map(_folded, keys))

    labels: dict[str, Label] = {}
    joined = (pair for pair in twins if pair[0] not in apart)
    merged = next(((str(spellings[one]), str(spellings[other])) for one, other in joined), None)
    for place in sorted(present, key=lambda place: (-counts[place], str(spellings[place]))):
        label = labels.setdefault(keys[place], spellings[place])
        if label_key(label) != label_key(spellings[place]):
            merged = (str(label), str(spellings[place]))
    if untyped and all(_is_plain_number(str(label)) for label in labels.values()):
        labels = {key: json.loads(str(label)) for key, label in labels.items()}
    are_numbers = all(_NUMBER.fullmatch(key) for key in labels) and not apart
    ordered = sorted(labels, key=lambda key: (float(key) if are_numbers else 0, key))
    codes = {key: code for code, key in enumerate(ordered)}
    values = np.full(len(keys), np.nan)
    values[present] = [codes[keys[place]] for place in present]
    return Categories(values[places], tuple(labels[key] for key in ordered), match_case, merged)


def codes_among(cells: Cells, labels: Sequence[Label], match_case: bool) -> np.ndarray:
    """Each cell's place in `labels`, or NaN."""
    spellings, places = _spellings(cells)
    return places_among(spellings, labels, match_case)[places]


def places_among(
    spellings: Sequence[Label], labels: Sequence[Label], match_case: bool
) -> np.ndarray:
    """Each spelling's place in `labels`, or NaN. An exact match goes before a loose one."""

    def loosely(key: str) -> str:
        # Spreadsheets drop leading zeros, and turn 1 into TRUE.
        truth = {"true": "1", "false": "0"}.get(key.casefold())
        return truth or _LEADING_ZEROS.sub("", key if match_case else _folded(key))

    exact = {label_key(label): code for code, label in enumerate(labels)}
    loose = {loosely(key): code for key, code in exact.items()}
    codes = [exact.get(key, loose.get(loosely(key), np.nan)) for key in map(label_key, spellings)]
    written = {str(label): code for code, label in enumerate(labels)}
    return np.array(list(map(written.get, map(str, spellings), codes)), float)


def lost_to_pandas(labels: Sequence[Label]) -> float:
    """The place of the only label that `pandas.read_csv` turns into NaN, or else NaN."""
    places = [place for place, label in enumerate(labels) if label in ("None", "NA")]
    return places[0] if len(places) == 1 else np.nan


def _is_plain_number(text: str) -> bool:
    """Whether it comes back as it is from being read as a number, unlike 007, 1.10 or 1e3."""
    return (
        bool(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text)) and str(json.loads(text)) == text
    )


def _twins(spellings: list[Label]) -> list[tuple[int, int]]:
    """The places of pairs such as 1.10 and 1.1."""
    places = {text: p for p, text in enumerate(spellings) if isinstance(text, str) and "." in text}
    return [
        (place, places[text.rstrip("0")])
        for text, place in places.items()
        if re.match(_PADDED_DECIMAL, text) and text.rstrip("0") in places
    ]


def _spellings(cells: Cells) -> tuple[list[Label], np.ndarray]:
    if not isinstance(cells, np.ndarray):
        words, places = distinct(cells)
        return [tidy(word) for word in words.to_pylist()], places
    places, values = pd.factorize(cells, use_na_sentinel=False)
    if cells.dtype.kind == "f":
        # Through text, so that float32's 0.1 is 0.1; infinities count as missing.
        finite = [float(str(value)) if np.isfinite(value) else np.nan for value in values]
        return [int(value) if value.is_integer() else value for value in finite], places
    return (list(map(str, values)) if cells.dtype.kind == "M" else values.tolist()), places


def label_key(label: Label) -> str:
    """One text for 2, 2.0 and `2,00`."""
    text = cell_text(label)
    number = _DECIMAL.fullmatch(text)
    return f"{number[1]}.{number[2]}".removesuffix(".") if number else text


def _folded(key: str) -> str:
    """Without the differences of typing: case, full-width letters, a closing full stop."""
    return unicodedata.normalize("NFKC", key).casefold().removesuffix(".")


def _case_matters(keys: list[str]) -> bool:
    """Whether these are short codes, such as AA, Aa and aa, or amounts such as mW and MW."""
    if keys and all(re.fullmatch(rf"[\d.,]+ ?(?:{CASED_UNIT})", key) for key in keys):
        return True
    folded = {key.casefold() for key in keys}
    return all(len(key) <= 2 for key in keys) and not folded <= _SHORT_ANSWERS
