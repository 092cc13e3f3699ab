"""Choose among alternatives measured as intervals, by Romanuke's rules.

By default each value is standardized as its ratio to the best, which is an addition to them.
Numbers in round brackets are the equation labels of V. Romanuke, "Decisions on selecting the
training algorithm of the neural network with a set of its being controlled parameters".
"""

from decision.basics import DecisionError
from decision.conversion import Conversion
from decision.repeats.bootstrap import Confidence, confidence, settled
from decision.repeats.regret import Regret, regret
from decision.repeats.samples import Samples, intervals
from decision.result import Decision, decide
from decision.schedules import schedule
from decision.sensitivity_analysis import Sensitivity, sensitivity
from decision.working_steps import Step, working

__all__ = [
    "Confidence",
    "Conversion",
    "Decision",
    "DecisionError",
    "Regret",
    "Samples",
    "Sensitivity",
    "Step",
    "confidence",
    "decide",
    "intervals",
    "regret",
    "schedule",
    "sensitivity",
    "settled",
    "working",
]
