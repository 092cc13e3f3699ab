"""One repeat of a stored study, set up again for a training of the user's own."""

from typing import Any

import pandas as pd
import torch
from torch import nn

from harness.common.errors import InputError
from harness.common.user_code import working_folder_importable
from harness.model.saved import Model
from harness.settings.groups import Local
from harness.study.measure.job import RepeatData
from harness.study.measure.problem_trainer import ProblemTrainer
from harness.study.measure.trainer import RowTrainer, Trainer
from harness.study.plans.planning import plan_of
from harness.study.plans.table import TablePlan
from harness.verdict.results import Results


class Replica:
    """For data, `x`, `y`, `weights` and `selection` are the rows as `train` takes them: split,
    encoded and scaled as the study did. For a problem, there is the `problem`.
    """

    @working_folder_importable()
    def __init__(self, study: Results, number: int, data: Any) -> None:
        settings = study.settings
        if data is None and not settings.names_its_data:
            raise InputError(
                "this study's data came from Python, so give it again: repeat(0, data)"
            )
        self._plan = plan = plan_of(settings.changed(cluster=Local(name="local")), data)
        if plan.describe()["hash"] != study.environment["data"]["hash"]:
            raise InputError("this is not the data that the study was done on")
        repeat, device = plan.repeat(number), torch.device(settings.device)
        self.number, self.seed = number, repeat.seed
        self._trainer: Trainer
        if isinstance(repeat, RepeatData):
            self._trainer = rows = RowTrainer(repeat, plan.recipe, device)
            self.x, self.y, self.weights = (*rows.training, None)[:3]
            self.selection = tuple(rows.selection)
        else:
            self._trainer = trainer = ProblemTrainer(repeat, plan.recipe, device)
            self.problem = trainer.problem

    def network(self) -> nn.Module:
        """A new network, with the weights that every algorithm started from."""
        return self._trainer.network()

    def error(self, network: nn.Module) -> float:
        """EPR: on this repeat's test rows, or by the problem's own function."""
        with self._trainer.isolated():
            return self._trainer.scores(network).epr

    def predict(self, network: nn.Module, table: Any, **options: Any) -> pd.DataFrame:
        """For new rows of a table, in its own columns and units."""
        if not isinstance(self._plan, TablePlan):
            raise InputError("only a table needs encoding; call the network itself")
        settings, encoder = self._plan.settings, self._plan.fitted(self.number)[1]
        origin = {"dtype": settings.dtype, "loss": settings.loss.kind}
        return Model(network, encoder, origin).predict(table, **options)
