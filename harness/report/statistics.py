"""Ranks and paired tests across problems, in the manner of Demšar (JMLR 7, 2006)."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

LEVEL = 0.9
LEAST_PROBLEMS = 3
PAIR_COLUMNS = (
    "first",
    "second",
    "problems",
    "wins",
    "losses",
    "ratio",
    "low",
    "high",
    "p",
    "p_holm",
)


def mean_ranks(values: pd.DataFrame) -> pd.DataFrame:
    """From problems x rivals, less being better: each one's mean `rank` and its interval.

    Ties share their ranks, so all that are infinite on a problem share the last ones.
    """
    ranks = values.rank(axis=1)
    means, margins = ranks.mean(), _margin(ranks.std(), len(ranks))
    ends = {"low": means - margins, "high": means + margins}
    frame = pd.DataFrame({"rank": means} | ends).clip(1, values.shape[1])
    return frame.sort_values("rank", kind="stable")


def friedman_p(values: pd.DataFrame) -> float:
    """The chance of ranks this far apart if the rivals were all alike."""
    ranks = values.rank(axis=1) - (values.shape[1] + 1) / 2
    if not (spread := (ranks**2).to_numpy().sum()):
        return 1.0
    statistic = (values.shape[1] - 1) * (ranks.sum() ** 2).sum() / spread
    return float(stats.chi2.sf(statistic, values.shape[1] - 1))


def paired_tests(values: pd.DataFrame, pairs: list[tuple[str, str]] | None = None) -> pd.DataFrame:
    """For each pair, over the rows where both are finite: the second's value over the first's.

    The `ratio` is a geometric mean, with its interval. `p` is from Wilcoxon's signed-rank test,
    and `p_holm` allows for the number of pairs.
    """
    rows, logs = [], np.log(values.replace(np.inf, np.nan))
    for first, second in combinations(values.columns, 2) if pairs is None else pairs:
        gaps = (logs[second] - logs[first]).dropna().round(12)
        if len(gaps) >= 2:
            mean, margin = gaps.mean(), _margin(gaps.std(), len(gaps))
            counts = len(gaps), int((gaps > 0).sum()), int((gaps < 0).sum())
            ratios = np.exp([mean, mean - margin, mean + margin])
            rows.append([first, second, *counts, *ratios, _signed_rank_p(gaps.to_numpy())])
    tests = pd.DataFrame(rows, columns=PAIR_COLUMNS[:-1])
    rising = tests["p"].astype(float).sort_values(kind="stable")
    return tests.assign(p_holm=(rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1))


def _signed_rank_p(gaps: np.ndarray) -> float:
    gaps = gaps[gaps != 0]
    # With ties, SciPy would try thousands of permutations for each pair.
    method = (
        "auto" if len(set(abs(gaps))) == len(gaps) else "exact" if len(gaps) <= 50 else "approx"
    )
    return float(stats.wilcoxon(gaps, method=method).pvalue) if len(gaps) else 1.0


def _margin(deviation: pd.Series | float, count: int) -> pd.Series | float:
    return stats.t.ppf((1 + LEVEL) / 2, count - 1) * deviation / np.sqrt(count)
