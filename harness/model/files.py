"""A model's files, which run no code when they are loaded."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.numpy
from torch import nn

from harness.common.errors import InputError
from harness.common.filenames import CARD, DESCRIPTION, RUN_FILES, WEIGHTS
from harness.common.files import read_card, read_versioned, write_whole
from harness.model.architecture import describe
from harness.model.average import members_of
from harness.model.outputs import weights_of

FORMAT = 2


def write_model(
    folder: str | PathLike[str],
    network: nn.Module,
    origin: dict[str, Any],
    card: dict[str, Any] | None,
    details: dict[str, Any],
) -> None:
    """`details` join the description, and hold at least the `preprocessing`."""
    _require_free(folder := Path(folder))
    folder.mkdir(parents=True, exist_ok=True)
    architecture = describe(members_of(network)[0])
    description = {"format": FORMAT, "origin": origin, "architecture": architecture} | details
    # The description goes first and comes back last, so that it never meets other weights.
    (folder / DESCRIPTION).unlink(missing_ok=True)
    write_whole(folder / WEIGHTS, safetensors.numpy.save(weights_of(network)))
    if card is None:
        (folder / CARD).unlink(missing_ok=True)
    else:
        write_whole(folder / CARD, json.dumps(card, indent=1) + "\n")
    write_whole(folder / DESCRIPTION, json.dumps(description, indent=1) + "\n")


def _require_free(folder: Path) -> None:
    """Other libraries give their models these very names."""
    if (folder / DESCRIPTION).exists():
        is_ours = "preprocessing" in read_versioned(folder / DESCRIPTION, FORMAT)
    else:  # a study may have been killed between the files
        is_ours = any(folder.glob(f"{RUN_FILES}/0/*.safetensors"))
    for name in () if is_ours else (DESCRIPTION, WEIGHTS):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not trainpick's, and would be overwritten")
    read_card(folder)  # which refuses a card.json that is not ours
