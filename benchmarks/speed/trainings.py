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

# We may take this many times the peer's epochs to reach its loss; failing that, the seed is lost.
_PATIENCE = 10


class Match(NamedTuple):
    shape: Shape
    algorithm: str
    peer: str
    epochs: int
    device: str = "cpu"


# No shape here was looked at while the engine was tuned.
PLAIN = [Shape(900, (12, 18, 1)), Shape(1200, (7, 28, 1))]
DEEP, TEN_OUTPUTS = Shape(1100, (9, 14, 10, 1)), Shape(950, (12, 14, 10))
GATED = Shape(1050, (9, 14, 1), module="gates and a skip")
_EPOCHS = {"lm": 30}
_TORCH = {
    "sgd": "torch.optim fused",
    "adam": "torch.optim fused",
    "lbfgs": "torch.optim",
    "lm": "torch-levenberg-marquardt",
}
MAIN = [
    *(
        Match(shape, name, peer, _EPOCHS.get(name, 200))
        for shape in PLAIN
        for name, peer in PEERS
        if not (name in RATES and peer == "torch.optim")
    ),
    Match(DEEP, "lm", _TORCH["lm"], 30),
    Match(TEN_OUTPUTS, "lm", _TORCH["lm"], 20),
    *(Match(GATED, name, peer, _EPOCHS.get(name, 200)) for name, peer in _TORCH.items()),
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
    (Shape(1000, (10, 20, 1), module="skip"), 100, 15, 20),
    (Shape(20_000, (50, 64, 5), "relu", "cross_entropy", module="skip"), 30, 0, 3),
]


def other_matches() -> Iterator[Match]:
    """Each shape against every peer that can take it."""
    for shape, searches, lm, batches in SHAPES:
        epochs = {"lm": lm, **dict.fromkeys(RATES, batches)}
        size = sum(
            weight.numel() for weight in Case(Shape(2, shape.widths), 0).model().parameters()
        )
        for algorithm, peer in PEERS:
            unable = peer.startswith(("SciPy", "JAX"))
            unable |= bool(shape.module) and peer == "scikit-learn"
            unable |= algorithm == "bfgs" and size > 5000
            slower_twin = algorithm in RATES and peer == "torch.optim"
            if epochs.get(algorithm, searches) and not (unable or slower_twin):
                yield Match(shape, algorithm, peer, epochs.get(algorithm, searches))


def play(match: Match, seeds: int) -> tuple[float, float, float]:
    """Medians over the seeds: the peer's seconds, ours, and their ratio."""
    dtype = torch.float64 if match.peer.startswith("SciPy") else torch.float32
    # Both sides are warm: JAX has compiled for this shape, and trainpick has recorded it.
    _times(match._replace(epochs=min(3, match.epochs)), Case(match.shape, 0, dtype, match.device))
    times = [_times(match, Case(match.shape, seed, dtype, match.device)) for seed in range(seeds)]
    theirs, ours = zip(*times, strict=True)
    return median(theirs), median(ours), median(peer / own for peer, own in times)


def _times(match: Match, case: Case) -> tuple[float, float]:
    model, started = case.model(), perf_counter()
    PEERS[match.algorithm, match.peer](model, case, match.epochs)
    if case.x.is_cuda:
        torch.cuda.synchronize()
    theirs = perf_counter() - started
    stop = Stop(max_epochs=_PATIENCE * match.epochs, loss_goal=case.loss_of(model))
    if match.algorithm in RATES:
        stop = Stop(max_epochs=match.epochs)
    model, started = case.model(), perf_counter()
    result = train(model, case.x, case.y, match.algorithm, loss=case.shape.loss, stop=stop)
    ours = perf_counter() - started
    finished = result.stop_reason == ("max_epochs" if match.algorithm in RATES else "loss_goal")
    return theirs, ours if finished else inf
