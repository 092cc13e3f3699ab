"""The full-batch algorithms as `torch.optim` classes, for a loop of your own.

Each takes the parameters, and then its algorithm's settings as keywords.
"""

from harness.algorithms import bfgs, cg, gd, lbfgs, lm, ssbroyden
from harness.optim.optimizer import FullBatchOptimizer

__all__ = ["BFGS", "CG", "GD", "LBFGS", "LM", "SSBroyden"]


class GD(FullBatchOptimizer):
    """Gradient descent with a line search."""

    algorithm = gd.GradientDescent


class CG(FullBatchOptimizer):
    """Nonlinear conjugate gradient."""

    algorithm = cg.ConjugateGradient


class BFGS(FullBatchOptimizer):
    """Quasi-Newton, with a dense inverse Hessian."""

    algorithm = bfgs.BFGS


class LBFGS(FullBatchOptimizer):
    """Limited-memory BFGS."""

    algorithm = lbfgs.LBFGS


class SSBroyden(FullBatchOptimizer):
    """Self-scaled Broyden."""

    algorithm = ssbroyden.SelfScaledBroyden


class LM(FullBatchOptimizer):
    """Levenberg-Marquardt. Its closure returns the residuals, and calls no `backward`."""

    algorithm = lm.LevenbergMarquardt
