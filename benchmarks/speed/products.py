"""How near training on wide layers comes to the processor's rate for one large matrix product."""

from timeit import repeat

import torch
from cases import Case, Shape

from harness import Stop, train

WIDE = [
    (Shape(8000, (512, 512, 512, 1), "relu"), "lbfgs", {}),
    (Shape(8000, (512, 512, 512, 1)), "cg", {}),
    (Shape(8000, (1000, 256, 26), loss="cross_entropy"), "gd", {}),
    (Shape(8000, (512, 512, 512, 1), "relu"), "adam", {"batch_size": 512}),
    (Shape(8000, (512, 512, 512, 1), "relu"), "adam", {"batch_size": 32}),
]


def peak_rate(size: int = 2048) -> float:
    """Operations a second, by the faster of torch and NumPy."""
    a = torch.randn(size, size)
    times = [min(repeat(lambda m=m: m @ m, number=1, repeat=4)) for m in (a, a.numpy())]
    return 2 * size**3 / min(times)


def training_rate(shape: Shape, algorithm: str, settings: dict[str, int]) -> float:
    """Operations a second, counting only the products that a forward and backward pass need."""
    case = Case(shape, 0)
    model, stop = case.model(), Stop(max_epochs=10)
    result = train(model, case.x, case.y, algorithm, loss=shape.loss, stop=stop, **settings)
    sizes = [linear.weight.numel() for linear in model[::2]]
    forward, backward = sum(sizes), 2 * sum(sizes) - sizes[0]
    products = result.evaluations * forward + result.gradient_evaluations * backward
    return 2 * shape.rows * products / result.seconds
