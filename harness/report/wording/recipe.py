"""Python that repeats one of a study's runs with `train` or `minimize`."""

import json
from typing import Any

from harness.common.schema import Schema
from harness.common.user_code import plain
from harness.records.run import tuned_settings
from harness.report.wording.commands import has_unnamed_code
from harness.report.wording.network import kind_of
from harness.settings.defaults import algorithm_definitions
from harness.verdict.results import Results

_WIDTH = 46  # what a phone shows of a line of code
_NOT_SETTINGS = ("search", "members", "code")


def training_script(study: Results, run: Any) -> str:
    """For a row of `runs`, to be run in the study's folder; empty if the study's code is gone.

    Data that came from Python is expected under the name `data`.
    """
    settings, kind = study.settings, kind_of(study.environment)
    if has_unnamed_code(settings.plain()):
        return ""
    function = "minimize" if kind == "problem" else "train"
    imports, lines, algorithm, own = _algorithm(study, run["algorithm"], run["tuned"])
    data = "" if settings.names_its_data else ", data"
    arguments = _problem(study, algorithm) if kind == "problem" else _rows(study, algorithm)
    arguments += _keywords(own | ({"tf32": True} if settings.tf32 else {}))
    if "eager" in run["hardware"].split(", "):
        arguments.append('engine="eager"')
    arguments.append(
        f"stop=Stop({', '.join(_keywords(settings.stop.model_dump(exclude_none=True)))})"
    )
    folders = study.environment.get("code_folders")
    return "\n".join(
        [
            *(["import sys"] if folders else []),
            "import torch",
            f"from harness import Stop, load_study, {function}",
            *imports,
            "",
            *([f"sys.path += {_literal(folders)}"] if folders else []),
            f"torch.set_num_threads({settings.threads})",
            f'repeat = load_study(".").repeat({int(run["repeat"])}{data})',
            "network = repeat.network()",
            *(
                ["torch.manual_seed(repeat.seed)"]
                if settings.model.builder or settings.problem
                else []
            ),
            *lines,
            f"{function}(",
            *(f"    {line}," for line in _packed(arguments)),
            ")",
            "print(repeat.error(network))",
        ]
    )


def loading_script(study: Results) -> tuple[str, str]:
    """A sentence, and the Python that loads the model."""
    settings, kind = study.settings, kind_of(study.environment)
    uses = {
        "table": "`model.predict(table)` takes new rows",
        "tensors": "`model.predict(x)` takes new examples",
        "problem": "`model.network` is the trained module",
    }
    sentence, names, argument = f"To load the model in Python, where {uses[kind]}", "load_model", ""
    if study.card and study.card.get("needs_code"):
        builder = settings.problem.builder if settings.problem else settings.model.builder
        if has_unnamed_code(builder):
            sentence, argument = f"{sentence}, and `build` is what builds your network", ", build"
        elif settings.problem:
            names, argument = "load_model, load_study", ', load_study(".").repeat().problem.model'
        else:
            argument = f", {_literal(plain(builder))}"
    folders = study.environment.get("code_folders") if argument else None
    lines = ["import sys", f"sys.path += {_literal(folders)}"] if folders else []
    lines += [f"from harness import {names}", f'model = load_model("."{argument})']
    return f"{sentence}:", "\n".join(lines)


def _problem(study: Results, algorithm: str) -> list[str]:
    name = "loss" if study.environment["data"]["residuals"] is None else "residuals"
    return [f"network, {algorithm}", f"{name}=repeat.problem.{name}", "keep_best=True"]


def _rows(study: Results, algorithm: str) -> list[str]:
    settings, network = study.settings, study.environment["network"]
    heads = network.get("heads") or []
    needs_heads = len(heads) > 1 or (heads and settings.loss.function is not None)
    options = {
        "loss": _named(settings.loss.model_copy(update={"heads": heads} if needs_heads else {}))
    }
    if settings.regularization.name != "none":
        options["regularization"] = settings.regularization.model_dump()
    if network["objective"] == "autograd" and settings.model.builder is None:
        options["objective"] = "autograd"
    weights = ["sample_weight=repeat.weights"] * (settings.sample_weight is not None)
    rows = ["selection=repeat.selection", *weights, "seed=repeat.seed"]
    return [f"network, repeat.x, repeat.y, {algorithm}", *rows, *_keywords(options)]


def _algorithm(
    study: Results, name: str, tuned_text: str
) -> tuple[list[str], list[str], str, dict[str, Any]]:
    """The imports and lines that prepare the algorithm, the expression for it, and its settings."""
    described = study.environment["identity"]["algorithm"][name]
    tuned = tuned_settings(name, tuned_text)
    definitions = {
        each: {k: v for k, v in own.items() if k not in _NOT_SETTINGS} | tuned.get(each, {})
        for each, own in ({name: described} | described.get("members", {})).items()
    }
    packaged = {each["_target_"]: key for key, each in algorithm_definitions().items()}
    if len(definitions) == 1 and described["_target_"] in packaged:
        target = definitions[name].pop("_target_")
        return [], [], _literal(packaged[target]), definitions[name]
    lines = [
        f"algorithm = build({_literal(name)}, {{",
        *(f"    {_literal(key)}: {_literal(each)}," for key, each in definitions.items()),
        "})",
    ]
    return ["from harness.algorithms.catalog import build"], lines, "algorithm", {}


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
