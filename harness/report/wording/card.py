"""A model's card in words. All of it is plain text that holds users' names."""

from collections.abc import Mapping
from typing import Any

from harness.common.units import format_number
from harness.report.document import Grid
from harness.report.wording.phrases import counted, listed, percent

Card = Mapping[str, Any]
BASELINES = {"linear": "a linear model", "boosting": "gradient boosting"}
MEASURES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
    "error_rate": "error rate",
    "balanced_error_rate": "balanced",
    "auc": "AUC",
    "error": "error",
    "loss": "loss",
}
_HELD_OUT = {
    "folds": "{}, each predicted by a network that did not train on it",
    "latest": "the latest {}, when trained on the earlier ones",
    "given": "the {} that you set aside for testing",
    "test": "the {} that were held out to test it",
}
_UNITS = {"fraction": "a fraction, with 15% as 0.15", "seconds": "in seconds"}
_MOST_TARGETS, _MOST_CLASSES, _MOST_INPUTS = 5, 6, 5
_LEAST_SHARE = 0.01


def card_title(card: Card) -> str:
    """What the model is, and what it was examined on."""
    count = card["networks"]
    networks = f"an average of {count} networks" if count > 1 else "one network"
    if card["held_out"] == "problem":
        return f"The saved model is the network of {card['algorithm']}'s run with the least loss:"
    rows = _HELD_OUT[card["held_out"]].format(counted(card["rows"], "row"))
    return f"The saved model is {networks} trained by {card['algorithm']}. On {rows}:"


def card_grid(card: Card, most_targets: int = _MOST_TARGETS) -> Grid:
    """The model beside the simple ones, target by target."""
    names = list(card["targets"])[:most_targets]
    measures = [key for key in MEASURES if key in card["targets"][names[0]]]
    models = {"this model": card["targets"]}
    models |= {BASELINES[kind]: each for kind, each in card["baselines"].items()}
    rows = [
        [f"{name}: {model}" if len(names) > 1 else model]
        + [_figure(key, targets[name][key]) for key in measures]
        for name in names
        for model, targets in models.items()
    ]
    return Grid(
        ["target" if len(names) > 1 else names[0], *map(MEASURES.__getitem__, measures)], rows
    )


def card_key(card: Card) -> str:
    """The grid's measures, spelt out."""
    first = next(iter(card["targets"].values()))
    if "rmse" in first:
        return (
            "RMSE is the root mean squared error and MAE the mean absolute error, in the target's "
            "own units. R2 is the share of the variance that is explained."
        )
    if "auc" in first:
        return (
            "The balanced error rate counts every class equally. AUC is the area under the ROC "
            "curve: 1 is perfect, and 0.5 is chance."
        )
    return "Both are as the problem defines them."


def card_remarks(card: Card, is_balanced: bool) -> list[str]:
    """Who does better, how each class fares, and which inputs matter."""
    targets = list(card["targets"].items())
    lines = [line for name, each in targets for line in _beaten(name, each)][: 2 * _MOST_TARGETS]
    lines += [
        _recall(name, each, is_balanced)
        for name, each in targets[:_MOST_TARGETS]
        if "recall" in each
    ]
    lines += [
        f"{name} is {_UNITS[each['unit']]}, here and in the predictions."
        for name, each in targets[:_MOST_TARGETS]
        if "unit" in each
    ]
    if len(targets) > _MOST_TARGETS:
        lines.append(f"card.json has all {len(targets):,} targets.")
    ranked = [(name, share) for name, share in card["importance"].items() if share >= _LEAST_SHARE]
    if ranked and len(card["importance"]) > 1:
        shares = [f"{name} ({percent(share)})" for name, share in ranked[:_MOST_INPUTS]]
        lines.append(f"It relies most on {listed(shares)}.")
    if card["hurried"]:
        lines.append("The budget cut its training or its card short; running again does it anew.")
    elif "repeat" in card:
        pass  # one run's network, on data that the simple models do not take
    elif absent := [name for kind, name in BASELINES.items() if kind not in card["baselines"]]:
        lines.append(f"This table is beyond what {listed(absent)} could be fitted to here.")
    return lines


def _figure(key: str, value: float | None) -> str:
    if value is None:
        return ""
    if key.endswith("rate"):
        return f"{value:.1%}"
    return f"{value:.3f}" if key in ("r2", "auc") else format_number(value)


def _beaten(name: str, target: Card) -> list[str]:
    return [
        f"On {name}, {BASELINES[kind]} is better than this model."
        if how == "clearly"
        else f"On {name}, {BASELINES[kind]} is a little better, though that may be chance."
        for kind, how in target["beaten_by"].items()
    ]


def _recall(name: str, target: Card, is_balanced: bool) -> str:
    """The worst classes first."""
    counts = [
        (row[place] / sum(row), label, row[place], sum(row))
        for place, (label, row) in enumerate(
            zip(target["classes"], target["confusion"], strict=True)
        )
        if sum(row)
    ]
    counts.sort(key=lambda each: each[0])
    parts = [
        f"{label} {share:.0%} ({found:,} of {rows:,})"
        for share, label, found, rows in counts[:_MOST_CLASSES]
    ]
    if rest := counts[_MOST_CLASSES:]:
        parts.append(f"{len(rest):,} more at {rest[0][0]:.0%} or above")
    share, *_, rows = counts[0]
    is_missed = share < 0.8 and 3 * rows < max(each[-1] for each in counts) and not is_balanced
    advice = " epr.kind=balanced finds more of a rare class." if is_missed else ""
    return f"Recall by class of {name}: {', '.join(parts)}.{advice}"
