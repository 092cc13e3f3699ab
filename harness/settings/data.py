"""The `data` settings."""

from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    field_validator,
)

from harness.common.schema import Schema

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_SEPARATOR_NAMES["pipe"] = "|"
_DECIMAL_NAMES = {"comma": ",", "point": ".", "dot": "."}


def _as_words(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))


Words = Annotated[tuple[str, ...], BeforeValidator(_as_words)]


class DataOptions(Schema):
    """How to read a table. Whatever is unset is inferred; conf/data/auto.yaml explains each."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | int | None = None
    missing: Words = ()
    day_first: bool | None = None
    match_case: bool | None = None
    numeric: Words = ()
    categorical: Words = ()
    date: Words = ()
    ignore: Words = ()
    max_categories: Annotated[int, Field(ge=2, le=10_000)] | None = None
    rows: PositiveInt | None = None
    inputs: PositiveInt | None = None

    @field_validator("encoding", mode="before")
    @classmethod
    def _known_encoding(cls, given: Any) -> str | None:
        try:
            "".encode(str(given or "utf-8"))
        except LookupError:
            raise ValueError("should name an encoding, such as cp1251 or shift_jis") from None
        return str(given) if given else None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATOR_NAMES.get(given.lower(), given)
        if separator is not None and (
            len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'
        ):
            raise ValueError("should be comma, semicolon, tab, space, pipe or one ASCII character")
        return separator

    @field_validator("decimal", mode="before")
    @classmethod
    def _decimal_by_name(cls, given: Any) -> Any:
        return _DECIMAL_NAMES.get(str(given).lower(), given)

    @field_validator("header", mode="plain")
    @classmethod
    def _switch_or_row(cls, given: Any) -> bool | int | None:
        word = str(given).lower()
        if word.isdecimal() and int(word) > 0:
            return int(word)
        if word not in ("true", "false", "none"):
            raise ValueError("should be true, false or the header's row, counted from 1")
        return None if word == "none" else word == "true"


AUTO = DataOptions()
