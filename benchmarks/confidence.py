"""How often does a verdict hold, in studies simulated from known distributions?

    python benchmarks/confidence.py [--paper] [--studies N] [--repeats N|auto] [--only TEXT]

By default this checks `regret` against the pick's true distance from the best. With --paper it
counts the confident picks that differ from the decision on the distributions' own intervals;
where that is a tie, every confident pick counts as wrong.
"""

from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from decision import Decision, Samples
from decision.matrix import Matrix
from harness.settings.decision import DecisionSettings
from harness.verdict.evidence import Evidence, Scoring
from harness.verdict.verdict import Verdict

GAPS = (0, 0.25, 0.5, 0.75, 1, 2)  # in standard deviations of one run
ERROR_ONLY = {"criteria": ["epr"]}
NORMAL = stats.norm(0.2, 0.02)
SKEWED = stats.lognorm(0.5, scale=0.1)
TIME = stats.lognorm(0.25, scale=0.1)


@dataclass(frozen=True)
class Scenario:
    """`cells(gap)` has a row of distributions for each algorithm, one for each criterion."""

    name: str
    cells: Callable[[float], list[list["Cell"]]]
    settings: dict = field(default_factory=lambda: ERROR_ONLY)
    shared: float = 0.0  # the part of the variance that comes from a repeat's split
    scoring: Scoring = field(default_factory=lambda: Scoring(200, counts_mistakes=False))


@dataclass(frozen=True)
class Cell:
    """A distribution moved up by `gap` standard deviations."""

    distribution: stats.rv_continuous
    gap: float = 0.0
    unit: float = 1.0

    def quantile(self, levels: np.ndarray) -> np.ndarray:
        return self.unit * (self.distribution.ppf(levels) + self.gap * self.distribution.std())


def pair(distribution: stats.rv_continuous) -> Callable[[float], list[list[Cell]]]:
    return lambda gap: [[Cell(distribution)], [Cell(distribution, gap)]]


def mistakes(rows: int, rate: float) -> Scenario:
    """Counts of misclassified test rows, `gap` pooled standard deviations apart."""

    def cells(gap: float) -> list[list[Cell]]:
        worse = np.sin(np.arcsin(np.sqrt(rate)) + gap / (2 * np.sqrt(rows))) ** 2
        return [[Cell(stats.binom(rows, each), unit=1 / rows)] for each in (rate, worse)]

    name = f"mistakes in {rows} rows at {rate:.0%}"
    return Scenario(name, cells, scoring=Scoring(rows, counts_mistakes=True))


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
    Scenario("log-normal", pair(SKEWED)),
    Scenario("exponential", pair(stats.expon(0.05, 0.05))),
    Scenario("heavy tails (t, 4 degrees)", pair(stats.t(4, 10, 0.2))),
    mistakes(100, 0.1),
    mistakes(40, 0.03),
    Scenario("uniform against exponential", unlike_shapes),
    Scenario("seven algorithms", lambda gap: [[Cell(NORMAL)]] + [[Cell(NORMAL, gap)]] * 6),
    Scenario("seven, log-normal", lambda gap: [[Cell(SKEWED)]] + [[Cell(SKEWED, gap)]] * 6),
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


def verdict_on(
    values: np.ndarray, scenario: Scenario, settings: DecisionSettings, auto: bool = False
) -> Verdict:
    scoring = scenario.scoring
    counts = {0: 1 / scoring.test_rows} if scoring.counts_mistakes else {}
    samples, names = Samples(values, counts=counts), tuple(map(str, range(len(values))))
    decision = Decision.of(
        Matrix(names, settings.criteria, *samples.cells()), settings.preferences()
    )
    evidence = Evidence(samples, scoring, {}, 0, None, {}, None, {}, [])
    return Verdict(decision, settings, evidence, auto)


def simulate(
    scenario: Scenario, gap: float, settings: DecisionSettings, studies: int, repeats: int | None
) -> Iterator[tuple[Verdict, Decision]]:
    """Each study's verdict, with the decision on the distributions themselves.

    With `repeats` None, repeats are added five at a time until the pick settles, up to fifty.
    """
    cells, rng = scenario.cells(gap), np.random.default_rng(1)
    shape = len(cells), len(settings.criteria)
    evenly = np.broadcast_to(np.linspace(0.0001, 0.9999, 5000), (*shape, 5000))
    truth = verdict_on(measure(cells, evenly), scenario, settings).decision

    noise = rng.normal(size=(shape[0] + 1, shape[1], studies, repeats or 50))
    noise = np.sqrt(scenario.shared) * noise[0] + np.sqrt(1 - scenario.shared) * noise[1:]
    for values in np.moveaxis(measure(cells, stats.norm.cdf(noise)), 2, 0):
        for count in [repeats] if repeats else range(5, 55, 5):
            verdict = verdict_on(values[..., :count], scenario, settings, auto=not repeats)
            if repeats or verdict.ends_the_search:
                break
        yield verdict, truth


def regret_rates(by_gap: list[list[tuple[Verdict, Decision]]]) -> list[float]:
    holds = [np.mean([t.gaps[v.pick] <= v.regret + 1e-9 for v, t in each]) for each in by_gap]
    settled = [np.mean([verdict.is_settled for verdict, _ in each]) for each in by_gap]
    return [min(holds), settled[0], *settled[-2:]]


def confidence_rates(by_gap: list[list[tuple[Verdict, Decision]]]) -> list[float]:
    def rate(studies: list[tuple[Verdict, Decision]], right: bool) -> float:
        agree = [v.decision.winners == t.winners for v, t in studies if v.confidence.confident]
        return agree.count(right) / len(studies)

    wrong = [rate(each, False) for each in by_gap]
    return [wrong[0], max(wrong), *(rate(each, True) for each in by_gap[-2:])]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--repeats", type=lambda n: None if n == "auto" else int(n), default=10)
    parser.add_argument("--only", default="", help="scenarios whose name holds this text")
    options = parser.parse_args()
    head = "regret holds, worst gap | settled, no gap | settled, gap 1 | settled, gap 2"
    if options.paper:
        head = "wrong, no gap | wrong, worst gap | right, gap 1 | right, gap 2"
    print(f"| runs | {head} |\n|---|---|---|---|---|")
    for scenario in SCENARIOS:
        rule = {"standardize": "max"} if options.paper else {}
        settings = DecisionSettings.checked(scenario.settings | rule)
        has_regret = settings.weights is not None and not settings.limit_values()
        if options.only in scenario.name and (options.paper or has_regret):
            size = options.studies, options.repeats
            by_gap = [list(simulate(scenario, gap, settings, *size)) for gap in GAPS]
            rates = (confidence_rates if options.paper else regret_rates)(by_gap)
            print("|", " | ".join([scenario.name, *(f"{r:.1%}" for r in rates)]), "|", flush=True)


if __name__ == "__main__":
    main()
