"""The `split` settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.common.schema import Schema

Fraction = Annotated[float, Field(gt=0, lt=1)]


class SplitOptions(Schema):
    """How rows are divided into training, selection and test rows."""

    method: Literal["auto", "random", "time", "group", "given"]
    column: str | None = None
    selection: Fraction
    test: Fraction

    @property
    def has_fixed_test_rows(self) -> bool:
        """Whether every repeat tests on the same rows."""
        return self.method in ("time", "given")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.selection + self.test >= 1:
            raise ValueError("selection and test together must be below 1, to leave training rows")
        if self.method in ("group", "given") and self.column is None:
            raise ValueError(f"split={self.method} needs split.column=NAME")
        if self.method in ("auto", "random") and self.column is not None:
            raise ValueError("split.column needs split=time, split=group or split=given")
        return self
