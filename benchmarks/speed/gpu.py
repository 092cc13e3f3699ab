"""On a CUDA GPU: an epoch's time beside one CPU core's, and the peers on the same GPU."""

import torch
from cases import Case, Shape
from peers import PEERS, RATES
from trainings import Match

from harness import Stop, train

ALGORITHMS = ("lbfgs", "bfgs", "lm", "adam")
SMALL, LONG = Shape(1000, (10, 20, 1)), Shape(100_000, (20, 64, 1))
WIDE = Shape(20_000, (100, 256, 256, 1), "relu")
GATED = Shape(10_000, (9, 32, 1), module="gates and a skip")
SHAPES = {SMALL: (), GATED: (), LONG: (), WIDE: ("lbfgs", "adam")}
_EPOCHS = {
    SMALL: {"lm": 20, "adam": 20, "": 100},
    LONG: {"lm": 5, "adam": 1, "": 50},
}
MATCHES = [
    Match(shape, name, peer, epochs.get(name, epochs[""]), "cuda")
    for shape, epochs in _EPOCHS.items()
    for name, peer in PEERS
    if name != "sgd" and not peer.startswith(("SciPy", "scikit-learn"))
    if not (name in RATES and peer == "torch.optim")
]


def epoch_seconds(shape: Shape, algorithm: str) -> list[float]:
    """On one core, and on the GPU eagerly and replayed; without recording, as ATP is."""
    seconds = []
    for device, engine in (("cpu", "replay"), ("cuda", "eager"), ("cuda", "replay")):
        case = Case(shape, 0, torch.float32, device)
        few = case.x[:256], case.y[:256]
        train(case.model(), *few, algorithm, stop=Stop(max_epochs=2), engine=engine)
        stop = Stop(max_epochs=100, max_seconds=0.5)
        training = train(case.model(), case.x, case.y, algorithm, stop=stop, engine=engine)
        seconds.append(training.seconds / training.epochs)
    return seconds
