"""trainpick beside its peers, on one thread. Needs the `peers` extra and an idle machine.

python benchmarks/speed [peers] [shapes] [wide] [kernels] [study] [problems]
    [--seeds 5] [--only TEXT]
python benchmarks/speed gpu gpu_peers
"""

import os
from argparse import ArgumentParser, Namespace

PARTS = ("peers", "shapes", "wide", "kernels", "study", "problems")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.1f}" if seconds < 0.1 else f"{1e3 * seconds:,.0f}"


def peers(options: Namespace) -> None:
    from trainings import MAIN

    _play_all(MAIN, options)


def _play_all(matches: list, options: Namespace) -> None:
    from trainings import play

    head("problem", "algorithm", "peer", "peer, ms", "ours, ms", "ratio")
    for match in filter(lambda match: options.only in str(match), matches):
        *times, ratio = play(match, options.seeds)
        row(*match[:3], *map(milliseconds, times), f"{ratio:.1f}")


def shapes(options: Namespace) -> None:
    from trainings import other_matches, play

    ratios: dict[object, dict[str, str]] = {}
    for match in other_matches():
        if options.only in f"{match.shape} {match.algorithm} {match.peer}":
            ratio = play(match, min(options.seeds, 3))[2]
            cells = ratios.setdefault(match.shape, {})
            both = [cells.get(match.algorithm), f"{ratio:.1f}" if ratio >= 2 else f"{ratio:.2f}"]
            cells[match.algorithm] = " / ".join(filter(None, both))
    names = ("lbfgs", "bfgs", "cg", "lm", "sgd", "adam")
    head("problem", *names)
    for shape, cells in ratios.items():
        row(shape, *(cells.get(name, "") for name in names))


def wide(_: Namespace) -> None:
    from products import WIDE, peak_rate, training_rate

    peak = peak_rate()
    head("problem", "algorithm", "GFLOP/s", f"share of a large product's {peak / 1e9:.0f}")
    for shape, algorithm, settings in WIDE:
        rate = training_rate(shape, algorithm, settings)
        label = " ".join([algorithm, *(f"{key}={value}" for key, value in settings.items())])
        row(shape, label, f"{rate / 1e9:.0f}", f"{rate / peak:.0%}")


def kernels(_: Namespace) -> None:
    from kernels import ALGORITHMS, shares, start_up

    head("problem", *ALGORITHMS)
    for shape, cells in shares():
        row(shape, *(f"{1e6 * seconds:.0f} us, {share:.0%}" for seconds, share in cells))
    print("\nFirst start {:.1f} s, later ones {:.2f} s".format(*start_up()))


def study(_: Namespace) -> None:
    from studies import contenders

    head("whole study", "seconds", "ratio", "best median EPR")
    ours = None
    for name, seconds, epr in contenders():
        ours = ours or seconds
        row(name, f"{seconds:.1f}", f"{seconds / ours:.1f}", f"{epr:.4f}")


def problems(options: Namespace) -> None:
    from problems import OURS, PROBLEMS, step_times, to_the_peers_error

    head("one step on Poisson's problem", "us")
    for name, seconds in step_times(options.seeds):
        row(name, f"{1e6 * seconds:,.0f}")
    head("problem", "Adam then L-BFGS: error", "seconds", *OURS)
    for name in filter(lambda name: options.only in name, PROBLEMS):
        error, *figures = to_the_peers_error(PROBLEMS[name](), min(options.seeds, 3))
        row(name, f"{error:.1e}", *(f"{each:.1f}" for each in figures))


def gpu(options: Namespace) -> None:
    from gpu import ALGORITHMS, SHAPES, epoch_seconds

    head("problem", "algorithm", "CPU, ms", "GPU eager, ms", "GPU, ms")
    for shape, names in SHAPES.items():
        for name in filter(lambda name: options.only in f"{shape} {name}", names or ALGORITHMS):
            row(shape, name, *(f"{1e3 * each:,.2f}" for each in epoch_seconds(shape, name)))


def gpu_peers(options: Namespace) -> None:
    from gpu import MATCHES

    _play_all(MATCHES, options)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="", help="only the rows that mention this")
    options = parser.parse_args()
    # One core and one thread for every library, set before any of them loads.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", JAX_DEFAULT_MATMUL_PRECISION="highest")
    # A GPU's drivers and compilers have threads of their own.
    if hasattr(os, "sched_setaffinity") and set(options.parts) <= set(PARTS):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for part in options.parts or PARTS:
        globals()[part](options)


main()
