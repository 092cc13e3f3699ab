"""Choose among alternatives measured as intervals, by Romanuke's rules.

Numbers in round brackets are the equation labels of V. Romanuke, "Decisions on selecting the
training algorithm of the neural network with a set of its being controlled parameters".
"""

from decision.basics import DecisionError
from decision.conversion import Conversion
from decision.plans import schedule
from decision.resampling import Confidence, confidence, settled
from decision.result import Decision, decide
from decision.samples import Samples, intervals
from decision.steps import Step, working
from decision.what_if import Sensitivity, sensitivity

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
