"""Typed settings whose faults are reported as one line."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from harness.common.errors import InputError, unknown


class Schema(BaseModel):
    """A frozen group of settings that refuses keys it does not have."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    if not TYPE_CHECKING:

        def __init__(self, /, **settings: Any) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                raise _input_error(error, "") from None

        # Otherwise pydantic would build nested sections through it, and lose their keys.
        __init__.__pydantic_base_init__ = True

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config.get("extra") != "allow":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise unknown("setting", str(key), known)
        return given

    @classmethod
    def checked(cls, given: Any, key: str = "") -> Self:
        """Validate `given`, which the user knows under the dotted `key`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise _input_error(error, key) from None


def _input_error(error: ValidationError, key: str) -> InputError:
    fault = error.errors()[0]
    # A location also holds list positions and the names of a union's member types.
    names = [str(part) for part in fault["loc"] if str(part).isidentifier()]
    where = ".".join(name for name in (key, *names) if name not in ("", "int", "float", "str"))
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "needs a value"
    else:
        cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"
    return InputError(f"{where}: {cause}" if where else cause)
