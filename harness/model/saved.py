"""A trained network with its preprocessing, stored in files that run no code when loaded."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
import torch
from safetensors import SafetensorError
from torch import nn

from harness.common.errors import InputError
from harness.common.filenames import DESCRIPTION, ENVIRONMENT, RUN_FILES, WEIGHTS
from harness.common.files import read_versioned, write_whole
from harness.data.encode.encoder import Encoder
from harness.model.architecture import call_builder, describe, rebuild
from harness.model.outputs import outputs_of, probabilities_of, set_weights, weights_of
from harness.settings.data import DataOptions
from harness.training.seeding import seeded

FORMAT = 2


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """`network` is a plain module from encoded inputs to logits or standardized targets."""

    network: nn.Module
    encoder: Encoder
    # How it was made: algorithm, settings, repeat, seed, loss, dtype, errors and any builder.
    origin: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Model trained by {self.origin['algorithm']} in repeat {self.origin['repeat']}>"

    def encode(self, table: Any, **data: Any) -> torch.Tensor:
        """A path, DataFrame or array as the network's inputs; `data` are reading options."""
        options = DataOptions.checked(data, "data")
        return torch.from_numpy(self.encoder.read_inputs(table, self.origin["dtype"], options))

    def predict(self, table: Any, probabilities: bool = False, **data: Any) -> pd.DataFrame:
        """A row of predictions for each row of `table`, in the user's own units and labels.

        `attrs["notes"]` lists what was skipped, cells unlike those of the training rows, and
        predictions that were held within the target's bounds.
        """
        table, options = self.encoder.as_rows(table), DataOptions.checked(data, "data")
        inputs, notes = self.encoder.read_with_notes(table, self.origin["dtype"], options)
        values = outputs_of(self.network, torch.from_numpy(inputs))
        if self.encoder.heads:
            are_logits = self.origin["loss"] == "cross_entropy"
            values = probabilities_of(values, self.encoder.heads, are_logits)
        predictions = self.encoder.decode(values, probabilities)
        if isinstance(table, pd.DataFrame):
            predictions.index = table.index
        predictions.attrs["notes"] = notes + self.encoder.bound_notes(values)
        return predictions

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the two model files into `folder`, in place of a model of trainpick's only."""
        _require_free(Path(folder))
        Path(folder).mkdir(parents=True, exist_ok=True)
        description = {
            "format": FORMAT,
            "origin": self.origin,
            "architecture": describe(self.network),
            "preprocessing": self.encoder.to_dict(),
        }
        # The description goes first and comes back last, so that it never meets other weights.
        Path(folder, DESCRIPTION).unlink(missing_ok=True)
        write_whole(Path(folder, WEIGHTS), safetensors.numpy.save(weights_of(self.network)))
        write_whole(Path(folder, DESCRIPTION), json.dumps(description, indent=1) + "\n")


def _require_free(folder: Path) -> None:
    """Other libraries give their models these very names."""
    if (folder / DESCRIPTION).exists():
        is_ours = "preprocessing" in read_versioned(folder / DESCRIPTION, FORMAT)
        name = DESCRIPTION
    else:  # a study may have been killed between the two files
        is_ours = not (folder / WEIGHTS).exists() or any(
            folder.glob(f"{RUN_FILES}/0/*.safetensors")
        )
        name = WEIGHTS
    if not is_ours:
        raise InputError(f"{folder / name} is not trainpick's, and would be overwritten")


def load_model(
    folder: str | PathLike[str], model: str | Callable[..., nn.Module] | None = None
) -> Model:
    """A study's trained model. `model` builds the network if it is a class of the user's own."""
    if not Path(folder, DESCRIPTION).is_file():
        if Path(folder, ENVIRONMENT).is_file():
            raise InputError(f"{folder} has no model: the study is unfinished, or picked nothing")
        if jobs := sorted(Path(folder).glob(f"*/{DESCRIPTION}")):
            raise InputError(
                f"{folder} holds studies, each with its own model; name one, such as "
                + shlex.quote(str(jobs[0].parent))
            )
        raise InputError(f"{folder} is not a study's folder: it has no {DESCRIPTION}")
    stored = read_versioned(Path(folder, DESCRIPTION), FORMAT)
    try:
        encoder, origin = Encoder.from_dict(stored["preprocessing"]), stored["origin"]
        if stored["format"] == 1:
            origin["recall"] = {}  # which it did not measure
        weights = safetensors.numpy.load_file(Path(folder, WEIGHTS))
        # Built from its own seed, in case the module drew something that it does not store.
        with seeded(origin["seed"], torch.device("cpu")), torch.device("cpu"):
            network = _network(stored, encoder, model)
        set_weights(network.to(getattr(torch, np.dtype(origin["dtype"]).name)), weights)
    except (KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"the model in {folder} cannot be rebuilt: {cause}") from None
    return Model(network.eval(), encoder, origin)


def _network(stored: dict[str, Any], encoder: Encoder, builder: Any) -> nn.Module:
    origin = stored["origin"]
    if builder is not None:
        arguments = origin["builder_arguments"]
        if "_target_" in json.dumps(arguments):
            arguments = {}  # nested targets would be code that the file chose
        return call_builder(builder, arguments, *encoder.widths)
    if stored["architecture"] is None:
        code = f"is built by {origin['builder']!r}" if origin["builder"] else "has code of your own"
        raise InputError(
            f"this network {code}, and loading a model runs no code unasked: name what builds it"
            " with --model, or with model= in Python"
        )
    return rebuild(stored["architecture"])
