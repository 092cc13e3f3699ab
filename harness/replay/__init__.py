"""Plain PyTorch, recorded once and replayed without Python in between.

On a small network an operation takes far less time than calling it. So a function is run once
while its ATen calls are written to a tape, autograd's backward pass included, and later calls
play the tape: in one compiled loop on the CPU, or as a CUDA graph. Whatever could make the tape
differ from the function keeps the function eager.
"""

from harness.replay.loops import each
from harness.replay.replayer import Replayer, setter

__all__ = ["Replayer", "each", "setter"]
