"""The call of `harness.train` that trains a study's pick as the study did."""

import json
from typing import Any

from harness.common.schema import Schema
from harness.records.run import tuned_settings
from harness.settings.defaults import algorithm_definitions
from harness.verdict.results import Results

_WIDTH = 46  # what a phone shows of a line of code
_NOT_SETTINGS = ("search", "members", "code")


def training_call(study: Results, algorithm: str) -> str:
    """Python that needs `model`, `x`, `y`, `x_selection` and `y_selection`."""
    settings = study.settings
    lines, given, own = _algorithm(study, algorithm)
    heads = study.environment["network"].get("heads") or []
    loss = settings.loss.model_copy(update={"heads": list(heads)} if len(heads) > 1 else {})
    options = {"loss": _named(loss)} | own
    if settings.regularization.name != "none":
        options["regularization"] = settings.regularization.model_dump()
    if settings.objective != "auto":
        options["objective"] = settings.objective
    if settings.tf32:
        options["tf32"] = True
    arguments = [
        f"model, x, y, {given}",
        *_keywords(options),
        f"stop=Stop({', '.join(_keywords(settings.stop.model_dump(exclude_none=True)))})",
        "selection=(x_selection, y_selection)",
    ]
    body = [f"    {line}," for line in _packed(arguments)]
    return "\n".join(["from harness import Stop, train", *lines, "training = train(", *body, ")"])


def _algorithm(study: Results, name: str) -> tuple[list[str], str, dict[str, Any]]:
    """The lines that prepare the algorithm, the expression for it, and its settings."""
    described = study.environment["identity"]["algorithm"][name]
    tuned = tuned_settings(name, study.commonest_tuning(name)[0])
    definitions = {
        each: tuned.get(each, {}) | {k: v for k, v in own.items() if k not in _NOT_SETTINGS}
        for each, own in ({name: described} | described.get("members", {})).items()
    }
    packaged = {each["_target_"]: key for key, each in algorithm_definitions().items()}
    if len(definitions) == 1 and described["_target_"] in packaged:
        target = definitions[name].pop("_target_")
        return [""], _literal(packaged[target]), definitions[name]
    lines = [
        "from harness.algorithms.catalog import build",
        "",
        f"algorithm = build({_literal(name)}, {{",
        *(f"    {_literal(key)}: {_literal(each)}," for key, each in definitions.items()),
        "})",
    ]
    return lines, "algorithm", {}


def _named(section: Schema) -> str | dict[str, Any]:
    """Only the name, if all else is as by default."""
    changed = section.model_dump(exclude_defaults=True)
    return changed if len(changed) > 1 else changed["name"]


def _keywords(values: dict[str, Any]) -> list[str]:
    return [f"{key}={_literal(value)}" for key, value in values.items()]


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _packed(arguments: list[str]) -> list[str]:
    """As many to a line as fit."""
    lines = arguments[:1]
    for argument in arguments[1:]:
        if len(joined := f"{lines[-1]}, {argument}") <= _WIDTH - len("    ,"):
            lines[-1] = joined
        else:
            lines.append(argument)
    return lines
