"""Choose among alternatives measured as intervals, by Romanuke's rules.

Numbers in round brackets are the equation labels of V. Romanuke, "Decisions on selecting the
training algorithm of the neural network with a set of its being controlled parameters".
"""

from decision.basics import DecisionError
from decision.bootstrap import Confidence, confidence, settled
from decision.conversion import Conversion
from decision.result import Decision, decide
from decision.samples import Samples, intervals
from decision.schedules import schedule
from decision.sensitivity_analysis import Sensitivity, sensitivity
from decision.working_steps import Step, working

__all__ = [
    "Confidence",
    "Conversion",
    "Decision",
    "DecisionError",
    "Samples",
    "Sensitivity",
    "Step",
    "confidence",
    "decide",
    "intervals",
    "schedule",
    "sensitivity",
    "settled",
    "working",
]
