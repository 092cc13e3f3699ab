"""`harness.train`, set-up included, against each peer from the same weights."""

from collections.abc import Iterator
from math import inf
from statistics import median
from time import perf_counter
from typing import NamedTuple

import torch
from cases import Case, Shape
from peers import PEERS, RATES

from harness import Stop, train

SMALL = Shape(1000, (10, 20, 1))
# We may take this many times the peer's epochs to reach its loss; failing that, the seed is lost.
_PATIENCE = 10


class Match(NamedTuple):
    shape: Shape
    algorithm: str
    peer: str
    epochs: int
    goal: float = 1


GOALS = [
    Match(SMALL, "lbfgs", "torch.optim", 200, 5),
    Match(SMALL, "lbfgs", "scikit-learn", 200, 2),
    Match(SMALL, "bfgs", "pytorch-minimize", 200, 15),
    Match(SMALL, "cg", "pytorch-minimize", 200, 5),
    Match(SMALL, "lm", "torch-levenberg-marquardt", 30, 4),
    Match(Shape(1000, (10, 16, 12, 1)), "lm", "torch-levenberg-marquardt", 30, 3),
    Match(Shape(1000, (10, 16, 10)), "lm", "torch-levenberg-marquardt", 20, 10),
    Match(SMALL, "lm", "SciPy lm", 30, 2),
    Match(SMALL, "lm", "SciPy trf", 30, 2),
    *(Match(SMALL, name, "torch.optim", 50, 10) for name in RATES),
    *(Match(SMALL, name, "torch.optim fused", 50, 10) for name in RATES),
    *(Match(SMALL, name, "scikit-learn", 50, 6) for name in RATES),
]
# Each shape with the peers' epochs for the line searches, for LM and for mini-batches.
SHAPES = [
    (Shape(100, (4, 8, 1)), 100, 20, 100),
    (Shape(100, (10, 40, 1)), 100, 10, 100),
    (Shape(3000, (20, 32, 16, 8, 3), "relu"), 100, 10, 10),
    (Shape(2000, (64, 16, 10), loss="cross_entropy"), 50, 5, 10),
    (Shape(20_000, (16, 32, 26), "relu", "cross_entropy"), 50, 0, 3),
    (Shape(100_000, (10, 20, 1)), 30, 5, 1),
    (Shape(1_000_000, (10, 20, 1)), 15, 0, 1),
    (Shape(20_000, (1000, 20, 1)), 20, 0, 3),
    (Shape(4000, (512, 512, 512, 1), "relu"), 10, 0, 5),
    (Shape(1000, (10, 20, 1), general=True), 100, 15, 20),
    (Shape(20_000, (50, 64, 5), "relu", "cross_entropy", general=True), 30, 0, 3),
]


def other_matches() -> Iterator[Match]:
    """Each shape against every peer that can take it."""
    for shape, searches, lm, batches in SHAPES:
        epochs = {"lm": lm, **dict.fromkeys(RATES, batches)}
        size = sum(
            weight.numel() for weight in Case(Shape(2, shape.widths), 0).model().parameters()
        )
        for algorithm, peer in PEERS:
            unable = peer.startswith("SciPy") or (shape.general and peer == "scikit-learn")
            unable |= algorithm == "bfgs" and size > 5000
            slower_twin = algorithm in RATES and peer == "torch.optim"
            if epochs.get(algorithm, searches) and not (unable or slower_twin):
                yield Match(shape, algorithm, peer, epochs.get(algorithm, searches))


def play(match: Match, seeds: int) -> tuple[float, float, float]:
    """Medians over the seeds: the peer's seconds, ours, and their ratio."""
    dtype = torch.float64 if match.peer.startswith("SciPy") else torch.float32
    warm_up = Shape(**vars(match.shape) | {"rows": min(match.shape.rows, 1000)})
    _times(match._replace(epochs=2), Case(warm_up, 0, dtype))
    times = [_times(match, Case(match.shape, seed, dtype)) for seed in range(seeds)]
    theirs, ours = zip(*times, strict=True)
    return median(theirs), median(ours), median(peer / own for peer, own in times)


def _times(match: Match, case: Case) -> tuple[float, float]:
    model, started = case.model(), perf_counter()
    PEERS[match.algorithm, match.peer](model, case, match.epochs)
    theirs = perf_counter() - started
    stop = Stop(max_epochs=_PATIENCE * match.epochs, loss_goal=case.loss_of(model))
    if match.algorithm in RATES:
        stop = Stop(max_epochs=match.epochs)
    model, started = case.model(), perf_counter()
    result = train(model, case.x, case.y, match.algorithm, loss=case.shape.loss, stop=stop)
    ours = perf_counter() - started
    finished = result.stop_reason == ("max_epochs" if match.algorithm in RATES else "loss_goal")
    return theirs, ours if finished else inf
