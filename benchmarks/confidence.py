"""How often is the pick confident, and how often confident and wrong?

Studies are simulated from known distributions. The right answer is the decision on the
distributions' own intervals; where that is a tie, every confident pick counts as wrong.

    python benchmarks/confidence.py [--studies N] [--repeats N|auto] [--interval KIND] [--only TEXT]
"""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from decision import Decision, Samples, confidence, settled
from decision.matrix import Matrix
from harness.settings.decision import DecisionSettings

GAPS = (0, 0.25, 0.5, 1, 2)  # in standard deviations of one run
ERROR_ONLY = {"criteria": ["epr"]}
NORMAL = stats.norm(0.2, 0.02)
TIME = stats.lognorm(0.25, scale=0.1)


@dataclass(frozen=True)
class Scenario:
    """`cells(gap)` has a row of distributions for each algorithm, one for each criterion."""

    name: str
    cells: Callable[[float], list[list["Cell"]]]
    settings: dict = field(default_factory=lambda: ERROR_ONLY)
    shared: float = 0.0  # the part of the variance that comes from a repeat's split


@dataclass(frozen=True)
class Cell:
    """A distribution moved up by `gap` standard deviations."""

    distribution: stats.rv_continuous
    gap: float = 0.0

    def quantile(self, levels: np.ndarray) -> np.ndarray:
        return self.distribution.ppf(levels) + self.gap * self.distribution.std()


def pair(distribution: stats.rv_continuous) -> Callable[[float], list[list[Cell]]]:
    return lambda gap: [[Cell(distribution)], [Cell(distribution, gap)]]


def mistakes(rows: int, rate: float) -> Callable[[float], list[list[Cell]]]:
    """Counts of misclassified test rows, `gap` pooled standard deviations apart."""

    def cells(gap: float) -> list[list[Cell]]:
        worse = np.sin(np.arcsin(np.sqrt(rate)) + gap / (2 * np.sqrt(rows))) ** 2
        return [[Cell(stats.binom(rows, rate))], [Cell(stats.binom(rows, worse))]]

    return cells


def unlike_shapes(gap: float) -> list[list[Cell]]:
    """With no gap the central intervals are equal, though the skewed runs are mostly better."""
    skewed = stats.expon(0.05, 0.05)
    low, high = skewed.interval(0.9)
    width = (high - low) / 0.9
    return [[Cell(stats.uniform(low - 0.05 * width, width))], [Cell(skewed, gap + 0.001)]]


def three_criteria(gap: float, rivals: int) -> list[list[Cell]]:
    memory = Cell(stats.binom(1000, 1))  # the same in every run
    best, rival = ([Cell(NORMAL, g), Cell(TIME, g), memory] for g in (0, gap))
    return [best] + [rival] * rivals


def over_a_limit(gap: float) -> list[list[Cell]]:
    """The accurate algorithm's 95th percentile of time is `gap` over the limit."""
    quick = Cell(stats.lognorm(0.25, scale=0.02))
    return [[Cell(NORMAL), Cell(TIME, gap + 0.001)], [Cell(NORMAL, 10), quick]]


SCENARIOS = (
    Scenario("normal", pair(NORMAL)),
    Scenario("normal, half the variance shared", pair(NORMAL), shared=0.5),
    Scenario("uniform", pair(stats.uniform(0.1, 0.1))),
    Scenario("log-normal", pair(stats.lognorm(0.5, scale=0.1))),
    Scenario("exponential", pair(stats.expon(0.05, 0.05))),
    Scenario("heavy tails (t, 4 degrees)", pair(stats.t(4, 10, 0.2))),
    Scenario("mistakes in 100 rows at 10%", mistakes(100, 0.1)),
    Scenario("mistakes in 40 rows at 3%", mistakes(40, 0.03)),
    Scenario("uniform against exponential", unlike_shapes),
    Scenario("seven algorithms", lambda gap: [[Cell(NORMAL)]] + [[Cell(NORMAL, gap)]] * 6),
    Scenario("error and time, default weights", lambda gap: three_criteria(gap, 1), {}),
    Scenario("the same, four algorithms", lambda gap: three_criteria(gap, 3), {}),
    Scenario(
        "the same two, unknown weights", lambda gap: three_criteria(gap, 1), {"weights": None}
    ),
    Scenario(
        "time just over its limit",
        over_a_limit,
        {"criteria": ["epr", "atp"], "weights": {"epr": 1}, "limits": {"atp": TIME.ppf(0.95)}},
    ),
)


def measure(cells: list[list[Cell]], levels: np.ndarray) -> np.ndarray:
    """The values at `levels`, whose first axes are (algorithm, criterion)."""
    rows = zip(cells, levels, strict=True)
    return np.array([[*map(Cell.quantile, row, own)] for row, own in rows])


def decide_on(samples: Samples, settings: DecisionSettings) -> Decision:
    names = tuple(map(str, range(len(samples.values))))
    return Decision.of(Matrix(names, settings.criteria, *samples.ends()), settings.preferences())


def simulate(
    scenario: Scenario, gap: float, studies: int, repeats: int | None, interval: str = "central"
) -> tuple[float, float]:
    """The fractions of studies that are confident and right, and confident and wrong.

    With `repeats` None, repeats are added five at a time until the pick settles, up to fifty.
    """
    settings = DecisionSettings.checked(scenario.settings | {"interval": interval})
    cells, rng = scenario.cells(gap), np.random.default_rng(1)
    shape = len(cells), len(settings.criteria)
    evenly = np.broadcast_to(np.linspace(0.0001, 0.9999, 5000), (*shape, 5000))
    truth = decide_on(Samples(measure(cells, evenly), settings.interval), settings)

    noise = rng.normal(size=(shape[0] + 1, shape[1], studies, repeats or 50))
    noise = np.sqrt(scenario.shared) * noise[0] + np.sqrt(1 - scenario.shared) * noise[1:]
    right = wrong = 0
    for values in np.moveaxis(measure(cells, stats.norm.cdf(noise)), 2, 0):
        for count in [repeats] if repeats else range(5, 55, 5):
            samples = Samples(values[..., :count], settings.interval)
            decision = decide_on(samples, settings)
            if repeats or settled(decision, samples):
                break
        if confidence(decision, samples).confident:
            is_right = decision.winners == truth.winners
            right, wrong = right + is_right, wrong + (not is_right)
    return right / studies, wrong / studies


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--repeats", type=lambda n: None if n == "auto" else int(n), default=10)
    parser.add_argument("--interval", default="central")
    parser.add_argument("--only", default="", help="scenarios whose name holds this text")
    options = parser.parse_args()
    print("| runs | wrong, no gap | wrong, worst gap | right, gap 1 | right, gap 2 |")
    print("|---|---|---|---|---|")
    for scenario in SCENARIOS:
        if options.only in scenario.name:
            right, wrong = np.transpose(
                [
                    simulate(scenario, g, options.studies, options.repeats, options.interval)
                    for g in GAPS
                ]
            )
            rates = [f"{rate:.1%}" for rate in (wrong[0], wrong.max(), *right[-2:])]
            print("|", " | ".join([scenario.name, *rates]), "|", flush=True)


if __name__ == "__main__":
    main()
