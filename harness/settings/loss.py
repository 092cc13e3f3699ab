"""The loss as a user states it: an error term and a regularization term. Imports no torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from harness.common.errors import InputError, unknown
from harness.common.schema import Schema
from harness.common.user_code import instantiate, locate
from harness.settings.defaults import fallback

LOSSES = ("sse", "mse", "nse", "weighted", "minkowski", "cross_entropy")
LOGIT_LOSSES = ("cross_entropy", "torch")
_OWNERS = {
    "p": ("minkowski",),
    "weights": ("weighted", "cross_entropy", "auto"),
    "function": ("torch",),
}


class Loss(Schema):
    """An error term.

    `p` is the Minkowski exponent. `weights` gives each class a weight, in the classes' order; with
    `balanced`, as `weighted` has by default, all classes count equally. `heads` splits the outputs
    among several classification targets, a two-class target having one. In a study, `auto` suits
    the task. A `function` of outputs and targets, such as a loss of torch's, has the name `torch`.
    """

    name: str
    p: Annotated[float, Field(ge=1, le=2)] = fallback("loss", "p")
    weights: list[PositiveFloat] | Literal["balanced"] | None = None
    heads: list[PositiveInt] | None = None
    function: Any = None
    takes_logits: bool = True  # whether the function does; a study finds out for itself

    @model_validator(mode="before")
    @classmethod
    def _check_name(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        given = {"function": given} if callable(given) else given
        if not isinstance(given, Mapping | Loss):
            kinds = f"a function or one of {', '.join(LOSSES)}"
            raise InputError(f"give {kinds}, not {type(given).__name__}")
        is_own = isinstance(given, dict) and given.get("function") is not None
        if isinstance(given, dict) and is_own and given.get("name", "auto") == "auto":
            given = given | {"name": "torch"}
        if isinstance(given, dict) and "name" in given:
            if given["name"] not in (*LOSSES, "auto", *["torch"] * is_own):
                raise unknown("loss", str(given["name"]), LOSSES)
            for setting, owners in _OWNERS.items():
                unset = cls.model_fields[setting].default
                if given.get(setting, unset) != unset and given["name"] not in owners:
                    named = " or ".join(name for name in owners if name != "auto")
                    raise InputError(f"{setting} belongs to the {named} loss only")
        return given

    def criterion(self) -> Any:
        """The `function`, which may have been given by its name, its class or its `_target_`."""
        found = locate(instantiate(self.function, "loss.function"), "loss.function")
        return found() if isinstance(found, type) else found

    @property
    def kind(self) -> str:
        """The name, as far as it tells what a classifier's outputs are."""
        return self.name if self.takes_logits else "torch_chances"

    @property
    def gives_logits(self) -> bool:
        """Whether a classifier's outputs are logits, rather than values fitted to 0 and 1."""
        return self.kind in LOGIT_LOSSES

    @property
    def class_weights(self) -> list[float] | Literal["balanced"] | None:
        """The weights that apply; None if every row counts the same."""
        return self.weights or ("balanced" if self.name == "weighted" else None)


class Regularization(Schema):
    """`weight` times the sum of |parameter| (l1) or of parameter^2 (l2), biases included."""

    name: Literal["none", "l1", "l2", "auto"]  # the last only in a study, which resolves it
    weight: Annotated[float, Field(ge=0)] = fallback("regularization", "weight")

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, given: Any) -> Any:
        if given is None or isinstance(given, str):
            return {"name": given or "none"}
        if isinstance(given, tuple):
            return dict(zip(("name", "weight"), given, strict=True))
        return given
