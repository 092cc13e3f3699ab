"""`trainpick decide`: decide again on a stored study, or on any matrix, without training."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.cli.arguments import Parser
from harness.cli.main import NONE_FEASIBLE
from harness.common.errors import InputError, unknown
from harness.common.filenames import DESCRIPTION

if TYPE_CHECKING:
    from harness.report.wording.commands import Commands
    from harness.settings.decision import DecisionSettings
    from harness.verdict.verdict import Verdict

_EXAMPLES = """\
examples:
  trainpick decide results/runs/houses --limit atp=500ms --limit urv=64MB
  trainpick decide results/runs/houses --preset paper --working
  trainpick decide results/runs/houses --criteria epr,operations --weight epr=0.8
  trainpick decide matrix.csv --unknown-weights --schedule 20
"""
_PLAIN_OPTIONS = ("standardize", "rule", "interval", "coverage", "resamples", "tolerance")
_PRESET_KEYS = ("weights", "default_weights", "standardize", "rule")


def main(arguments: Sequence[str]) -> int:
    """Print the decision, and return the exit status."""
    options = _parser().parse_args(arguments)
    if not options.source.exists():
        raise InputError(f"no such study or matrix file: {options.source}")
    if options.source.is_dir():
        verdict = _decide_on_study(options, arguments)
    else:
        _show(verdict := _judge_file(options), options)
    return NONE_FEASIBLE if verdict.pick is None else 0


def _parser() -> Parser:
    parser = Parser("decide", _EXAMPLES)
    add = parser.add_argument
    add("source", type=Path, metavar="STUDY_DIR|MATRIX", help="a study's folder, or a table")

    def repeatable(flag: str, form: str, purpose: str, group: Any = parser) -> None:
        group.add_argument(flag, action="append", default=[], metavar=form, help=purpose)

    add("--preset", metavar="NAME", help="default, accuracy, speed, unknown or paper")
    weights = parser.add_mutually_exclusive_group()
    repeatable("--weight", "NAME=W|LOW:HIGH", "criteria not named share the remainder", weights)
    weights.add_argument("--unknown-weights", action="store_true", help="find the safest mix")
    repeatable("--limit", "NAME=MAX", "such as atp=500ms; NAME=none lifts a study's limit")
    repeatable("--criteria", "NAME,...", "the measures to decide on")
    repeatable(
        "--larger-is-better", "NAME=BEST", "use BEST - NAME, or with NAME=reciprocal 1 / NAME"
    )
    add("--standardize", choices=["ratio", "max", "limit"], help="the paper has the last two")
    add("--rule", choices=["romanuke", "constrained"], help="how weight ranges are used")
    add("--interval", choices=["central", "range", "mean"], help="what a study's intervals hold")
    add("--coverage", type=float, metavar="P", help="of a central or mean interval, such as 0.9")
    add("--resamples", type=int, metavar="N", help="of a study's repeats, for the confidence")
    add("--tolerance", type=float, metavar="P", help="what a settled pick may give away")
    add("--working", action="store_true", help="show each step with its numbers")
    add("--schedule", type=int, metavar="N", help="plan N trainings that follow the mix")
    add("--json", action="store_true", help="print the result as JSON")
    return parser


def _decide_on_study(options: Namespace, arguments: Sequence[str]) -> "Verdict":
    """Print the new verdict. Any command in it carries the settings that the flags changed."""
    from harness.report.wording.commands import Commands
    from harness.study.stored import load_study

    study = load_study(options.source)
    stored = study.settings.decision.model_dump()
    settings = _settings(stored, list(study.runs.columns), options)
    changes = [
        f"decision.{key}={value if key in _PLAIN_OPTIONS else _for_hydra(value)}"
        for key, value in settings.model_dump().items()
        if value != stored[key] and not (_is_unset(value) and _is_unset(stored[key]))
    ]
    verdict = study.judged(settings)
    flags = [word for word in arguments if Path(word) != options.source]
    _show(verdict, options, commands := Commands(study, options.source, changes, flags))
    adoption = commands.adopt() or "call compare again with these settings and the same out"
    _tell_of_saved_model(options.source, verdict, adoption)
    return verdict


def _is_unset(value: Any) -> bool:
    return isinstance(value, dict) and all(each is None for each in value.values())


def _tell_of_saved_model(folder: Path, verdict: "Verdict", how: str) -> None:
    """Say how to adopt a pick that is not the saved model's."""
    if verdict.pick is None:
        return
    try:
        saved = json.loads((folder / DESCRIPTION).read_bytes())["origin"]["algorithm"]
    except (OSError, ValueError, KeyError, TypeError):
        saved = None
    if saved != verdict.pick:
        state = f"The saved model is still {saved}'s" if saved else "No model is saved"
        sys.stdout.flush()
        print(f"{state}. To adopt {verdict.pick}, reusing the runs: {how}", file=sys.stderr)


def _for_hydra(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_for_hydra(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _judge_file(options: Namespace) -> "Verdict":
    from harness.settings.decision import NEED_RUNS
    from harness.verdict.judge import judge_matrix
    from harness.verdict.matrix_file import read_matrix

    for name in NEED_RUNS:
        if getattr(options, name) is not None:
            raise InputError(f"--{name} needs a study's runs, and a matrix file has none")
    matrix = read_matrix(options.source)
    columns = list(matrix.low.columns)
    settings = _settings({"criteria": columns}, columns, options)
    for name in set(settings.criteria) - set(columns):
        raise unknown("criterion", name, columns)
    verdict = judge_matrix(matrix.low, matrix.high, settings)
    for note in matrix.notes:
        print(note, file=sys.stderr)
    return verdict


def _settings(stored: dict[str, Any], columns: list[str], options: Namespace) -> "DecisionSettings":
    """The stored settings as changed by the flags."""
    from harness.settings.decision import DecisionSettings, criterion_called, preset

    if options.preset:
        stored = stored | {key: preset(options.preset)[key] for key in _PRESET_KEYS}
    named = [name for names in options.criteria for name in names.split(",")]
    criteria = [criterion_called(name, columns) for name in named] or stored["criteria"]

    def assigned(flag: str) -> dict[str, str]:
        values = {}
        for assignment in getattr(options, flag.replace("-", "_")):
            name, _, value = assignment.rpartition("=")
            if not name.strip() or not value.strip():
                raise InputError(f"--{flag} takes NAME=VALUE, not {assignment!r}")
            if (name := criterion_called(name, [*criteria, *columns])) in values:
                raise InputError(f"--{flag} is given twice for {name!r}")
            values[name] = value.strip()
        return values

    def kept(group: str) -> dict[str, Any]:
        return {name: v for name, v in (stored.get(group) or {}).items() if name in criteria}

    changes = {name: getattr(options, name) for name in _PLAIN_OPTIONS}
    changes = {name: value for name, value in changes.items() if value is not None}
    if options.unknown_weights:
        changes["weights"] = None
    elif options.weight:
        changes["weights"] = {
            n: w.split(":") if ":" in w else w for n, w in assigned("weight").items()
        }
    elif stored.get("weights"):
        # Stored weights say nothing of a new criterion, which would quietly get none.
        weighted = stored["weights"] if options.preset else stored["criteria"]
        changes["weights"] = kept("weights") if set(criteria) <= set(weighted) else {}
    changes["limits"] = kept("limits") | assigned("limit")
    changes["larger_is_better"] = kept("larger_is_better") | assigned("larger-is-better")
    return DecisionSettings.checked(stored | changes | {"criteria": criteria})


def _show(verdict: "Verdict", options: Namespace, commands: "Commands | None" = None) -> None:
    from decision import working

    steps = working(verdict.decision) if options.working else []
    plan = [] if options.schedule is None else verdict.schedule(options.schedule)
    if options.json:
        extras = {"working": [step.to_dict() for step in steps], "schedule": plan}
        content = verdict.to_dict() | {name: extra for name, extra in extras.items() if extra}
        print(json.dumps(content, indent=2, allow_nan=False))
        return

    from harness.report.formats.terminal import print_schedule, print_verdict, print_working

    print_verdict(verdict, commands)
    print_working(steps, verdict)
    print_schedule(plan)
