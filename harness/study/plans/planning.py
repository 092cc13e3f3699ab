"""From settings, and any data given in Python, to the plan of their kind."""

from typing import Any

from harness.common.errors import InputError
from harness.common.user_code import locate
from harness.data.tensors import are_tensors
from harness.objective.autograd.probe import UnsuitedRowsError
from harness.settings.study import Settings
from harness.study.plans.base import Plan
from harness.study.plans.problem import ProblemPlan
from harness.study.plans.table import TablePlan
from harness.study.plans.tensors import TensorPlan
from harness.study.resolving import check_machine, contestants


def plan_of(settings: Settings, source: Any = None) -> Plan:
    """Check the settings, read `source` or the data that they name, and try the network."""
    check_machine(settings)
    contestants(settings)
    for name, function in settings.measures.items():
        locate(function, f"measures.{name}")
    if settings.callback is not None:
        locate(settings.callback, "callback")
    if settings.problem is not None:
        if source is not None:
            raise InputError("give data or a problem, not both")
        return ProblemPlan.of(settings)
    if are_tensors(source, settings.model.builder is not None):
        return TensorPlan.of(settings, source)
    if type(source).__name__ == "DataLoader":
        raise InputError("a study makes its own batches: give the DataLoader's .dataset")
    try:
        return TablePlan.of(settings, source)
    except UnsuitedRowsError as error:
        hint = "the data was encoded as a table, whereas torch's tensors are taken as they are"
        raise InputError(f"{error}; {hint}") from error
