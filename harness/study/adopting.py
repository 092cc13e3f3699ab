"""Deciding anew on a study of another release, whose runs this one can use but not continue."""

import json
from pathlib import Path

import safetensors.numpy

from harness.common.errors import InputError
from harness.common.filenames import CONFIG, DECISION, DESCRIPTION, ENVIRONMENT, WEIGHTS
from harness.common.files import write_whole
from harness.records.ledger import Ledger
from harness.settings.study import Settings
from harness.study.config_file import read_settings, settings_text
from harness.study.folder import held, is_from_another_release, write_conclusions
from harness.study.stored import Study, load_study


def can_adopt(folder: Path, settings: Settings) -> bool:
    """Whether `folder` is another release's finished study, and only the decision is to change."""
    if not all((folder / name).is_file() for name in (ENVIRONMENT, CONFIG, DECISION)):
        return False
    if not is_from_another_release(folder):
        return False
    stored = read_settings(folder / CONFIG)
    return stored.changed(decision=settings.decision, workers=settings.workers) == settings


def adopt(folder: Path, settings: Settings) -> Study:
    """Rewrite the study's conclusions from its stored runs, without reading its table."""
    with held(folder):
        stored = load_study(folder)
        study = Study(settings, stored.environment, stored.runs, lambda: stored.history, folder)
        if study.pick is not None:
            _exchange_model(folder, study, study.pick)
        write_whole(folder / CONFIG, settings_text(settings, folder))
        write_conclusions(study)
    return study


def _exchange_model(folder: Path, study: Study, pick: str) -> None:
    """Take the pick's network from the saved model's repeat, whose preprocessing alone is kept."""
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        origin = description["origin"]
        if origin["algorithm"] == pick:
            return
        run = study.runs.set_index(["repeat", "algorithm"]).loc[origin["repeat"], pick]
        weights = Ledger(folder, [pick], run["objective"]).weights((origin["repeat"], pick))
    except (FileNotFoundError, KeyError):
        weights = {}
    if not weights:
        raise InputError(
            f"{folder} is from another release and has no network of {pick} that this one can"
            f" use; to train it afresh: trainpick run {folder / CONFIG} --out NEW"
        )
    origin |= {name: run[name] for name in ("tuned", "selection_error", "epr")}
    origin |= {"algorithm": pick, "settings": study.environment["identity"]["algorithm"][pick]}
    (folder / DESCRIPTION).unlink()  # so that it never meets other weights
    write_whole(folder / WEIGHTS, safetensors.numpy.save(weights))
    write_whole(folder / DESCRIPTION, json.dumps(description, indent=1) + "\n")
