"""Trained networks with their preprocessing, and loading them."""

import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
from harness.common.filenames import DESCRIPTION, ENVIRONMENT, WEIGHTS
from harness.common.files import read_card, read_versioned
from harness.data.encode.encoder import Encoder
from harness.model.architecture import call_builder, rebuild
from harness.model.average import averaged, members_of
from harness.model.files import FORMAT, write_model
from harness.model.intervals import Spread
from harness.model.outputs import set_weights, values_of
from harness.model.tensor_model import TensorModel
from harness.settings.data import DataOptions
from harness.training.seeding import seeded


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """`network` is a plain module from encoded inputs to logits or standardized targets."""

    network: nn.Module
    encoder: Encoder
    # How it was made: algorithm, settings, each network's seed, loss, dtype and any builder.
    origin: dict[str, Any]
    card: dict[str, Any] | None = None  # format 1 had none
    spreads: list[Spread] = field(default_factory=list)  # of each regression target

    def __repr__(self) -> str:
        count = len(members_of(self.network))
        networks = f"an average of {count} networks" if count > 1 else "one network"
        return f"<Model: {networks}, trained by {self.origin['algorithm']}>"

    def encode(self, table: Any, **data: Any) -> torch.Tensor:
        """A path, DataFrame or array as the network's inputs; `data` are reading options."""
        options = DataOptions.checked(data, "data")
        return torch.from_numpy(self.encoder.read_inputs(table, self.origin["dtype"], options))

    def predict(
        self, table: Any, probabilities: bool = False, interval: float | None = None, **data: Any
    ) -> pd.DataFrame:
        """A row of predictions for each row of `table`, in the user's own units and labels.

        With `interval`, such as 0.9, two more columns hold that share of the true values.
        `attrs["notes"]` lists what was skipped, cells unlike those of the training rows, and
        predictions that were held within the target's bounds.
        """
        table, options = self.encoder.as_rows(table), DataOptions.checked(data, "data")
        inputs, notes = self.encoder.read_with_notes(table, self.origin["dtype"], options)
        values = values_of(self.network, inputs, self.encoder.heads, self.origin["loss"])
        predictions = self.encoder.decode(values, probabilities)
        if interval is not None:
            predictions = predictions.assign(**self._interval_ends(predictions, interval))
        if isinstance(table, pd.DataFrame):
            predictions.index = table.index
        predictions.attrs["notes"] = notes + self.encoder.bound_notes(values)
        return predictions

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model's files into `folder`, in place of a model of trainpick's only."""
        spreads = [spread._asdict() for spread in self.spreads]
        details = {"preprocessing": self.encoder.to_dict(), "spreads": spreads}
        write_model(folder, self.network, self.origin, self.card, details)

    def _interval_ends(self, predictions: pd.DataFrame, coverage: float) -> dict[str, np.ndarray]:
        if self.encoder.heads:
            raise InputError("classes have no interval; ask for their probabilities instead")
        if not self.spreads:
            raise InputError("this model is from a release without intervals; train it afresh")
        ends = {}
        for suffix, target, spread in zip(
            self.encoder.suffixes, self.encoder.targets, self.spreads, strict=True
        ):
            middle = predictions[f"prediction{suffix}"].to_numpy()
            margins = spread.margins(middle, coverage)
            for end, sign in (("low", -1), ("high", 1)):
                ends[f"prediction_{end}{suffix}"] = np.clip(middle + sign * margins, *target.bounds)
        return ends


def load_model(
    folder: str | PathLike[str], model: str | Callable[..., nn.Module] | None = None
) -> Any:
    """A study's `Model` or `TensorModel`. `model` builds a network of the user's own class."""
    if not Path(folder, DESCRIPTION).is_file():
        if Path(folder, ENVIRONMENT).is_file():
            raise InputError(
                f"{folder} has no model: the study is unfinished, picked nothing, or has final=none"
            )
        if jobs := sorted(Path(folder).glob(f"*/{DESCRIPTION}")):
            raise InputError(
                f"{folder} holds studies, each with its own model; name one, such as "
                + shlex.quote(str(jobs[0].parent))
            )
        raise InputError(f"{folder} is not a study's folder: it has no {DESCRIPTION}")
    return rebuilt(Path(folder), lambda stored, widths: _network(stored, widths, model))


def load_table_model(folder: str, model: str | None) -> Model:
    """For the commands, which know only tables."""
    if Path(folder, DESCRIPTION).is_file():
        stored = read_versioned(Path(folder, DESCRIPTION), FORMAT)
        if stored.get("preprocessing", "damaged") is None:
            raise InputError(
                "this model takes tensors, not a table; in Python, harness.load_model gives it"
            )
    return load_model(folder, model)


def rebuilt(
    folder: Path, new_network: Callable[[dict[str, Any], Sequence[int]], nn.Module]
) -> Model | TensorModel:
    """The model in `folder`, each of whose networks is built from its description and widths."""
    stored = read_versioned(folder / DESCRIPTION, FORMAT)
    try:
        origin, preprocessing = stored["origin"], stored["preprocessing"]
        encoder = None if preprocessing is None else Encoder.from_dict(preprocessing)
        if stored["format"] == 1:
            origin["seeds"], stored["spreads"] = [origin["seed"]], []
        spreads = [Spread(**each) for each in stored["spreads"]] if encoder else []
        weights = safetensors.numpy.load_file(Path(folder, WEIGHTS))
        members = []
        for seed in origin["seeds"]:
            # Built from its own seed, in case the module drew something that it does not store.
            with seeded(seed, torch.device("cpu")), torch.device("cpu"):
                members.append(new_network(stored, encoder.widths if encoder else origin["widths"]))
        network = averaged(members)
        set_weights(network.to(getattr(torch, np.dtype(origin["dtype"]).name)), weights)
    except (KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"the model in {folder} cannot be rebuilt: {cause}") from None
    if encoder is None:
        return TensorModel(network, origin, read_card(folder))
    return Model(network, encoder, origin, read_card(folder), spreads)


def _network(stored: dict[str, Any], widths: Sequence[int], builder: Any) -> nn.Module:
    origin = stored["origin"]
    if builder is not None:
        arguments = origin["builder_arguments"]
        if "_target_" in json.dumps(arguments):
            arguments = {}  # nested targets would be code that the file chose
        return call_builder(builder, arguments, *widths)
    if stored["architecture"] is None:
        code = f"is built by {origin['builder']!r}" if origin["builder"] else "has code of your own"
        raise InputError(
            f"this network {code}, and loading a model runs no code unasked: name what builds it"
            " with --model, or with model= in Python"
        )
    return rebuild(stored["architecture"])
