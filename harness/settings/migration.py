"""Bringing a stored study's settings up to the current format, with their meaning unchanged.

A stored study takes nothing from conf/. So a change that adds, renames or reinterprets a setting
also adds a line to the last step here, which gives the value that older studies implied.
"""

from copy import deepcopy
from typing import Any

FORMAT = 2


def format_of(settings: dict[str, Any]) -> int | None:
    """The format of a study's config.yaml; None for settings that a user wrote."""
    if isinstance(settings.get("format"), int):
        return settings["format"]
    # Format 1 did not name itself, but wrote out even the keys that nobody sets.
    return 1 if isinstance(settings.get("loss"), dict) and "heads" in settings["loss"] else None


def migrated(settings: dict[str, Any], stored_format: int) -> dict[str, Any]:
    """Complete settings of an earlier format, in the current one."""
    settings = deepcopy(settings)
    for step in _STEPS[stored_format - 1 :]:
        step(settings)
    return settings


def _from_format_1(settings: dict[str, Any]) -> None:
    settings["data"]["encoding"] = None
    ratio = {"epr": 0.95, "atp": 0.04, "urv": 0.01}  # used only if `standardize` is changed
    paper = {"epr": [0.5, 0.8], "atp": [0.1, 0.4], "urv": [0.05, 0.2]}  # which went unwritten
    defaults = {"ratio": ratio, "paper": paper}
    settings["data"]["max_categories"] = settings["data"]["max_categories"] or 64
    settings["decision"] |= {"default_weights": defaults, "tolerance": 0.1}
    settings |= {"engine": "auto", "final": "single", "folds": 10, "race": False, "budget": None}
    settings |= {"problem": None, "sample_weight": None, "callback": None}
    settings["loss"] |= {"function": None, "takes_logits": True}
    settings["stop"]["max_evaluations"] = None
    settings["model"]["ramps"] = 0
    if settings["cluster"]["name"] == "slurm":
        settings["cluster"]["max_tasks"] = 1000
    for name in {"adam", *settings["algorithm"]}:
        if settings["algorithm"].get(name, {}).get("_target_", name) == "adam":
            settings["algorithm"].setdefault(name, {})["schedule"] = "constant"


_STEPS = (_from_format_1,)
