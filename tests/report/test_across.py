import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from harness.cli.main import main
from harness.report.formats.markdown import markdown
from harness.report.pages.across import suite_document
from harness.report.pages.rankings import Rankings
from harness.report.statistics import friedman_p, mean_ranks, paired_tests
from harness.report.suite import Suite


def told(studies):
    suite = Suite(studies)
    return markdown(suite_document(suite, Rankings(suite), {}))


def test_the_decision_is_on_geometric_means_whatever_a_problems_scale(study_of):
    def suite(scale):
        first = study_of({"lm": (0.1, 1, 100), "gd": (0.4, 1, 10)})
        second = study_of(
            {"lm": (0.1 * scale, scale, 10 * scale), "gd": (0.4 * scale, scale, 40 * scale)}
        )
        return Suite({"first": first, "second": second})

    matrix = suite(1).verdict.matrix
    assert matrix["memory ratio_low"].tolist() == pytest.approx([10**0.5, 4**0.5])
    assert suite(1e6).verdict.matrix.to_numpy() == pytest.approx(matrix.to_numpy())
    assert suite(1).verdict.pick == "lm"


def test_skipping_or_failing_a_problem_is_never_rewarded(study_of):
    best, slow = (0.01, 0.1, 10), (0.5, 5, 100)
    studies = {
        "easy": study_of({"lm": best, "bfgs": best, "gd": slow}),
        "hard": study_of({"bfgs": "Error: no", "gd": slow}),
    }
    assert Suite(studies).verdict.pick == "gd"
    assert Suite(studies).profile("lm", "urv").tolist() == [1, np.inf]
    assert "**lm**: excluded: not run on hard" in told(studies)
    assert "**bfgs**: excluded: not feasible on hard" in told(studies)


def test_zero_errors_give_finite_ratios(study_of):
    studies = {
        "all": study_of({"lm": (0, 1, 1), "gd": (0, 2, 1)}),
        "one": study_of({"lm": (0, 1, 1), "gd": (0.1, 2, 1)}),
    }
    assert Suite(studies).profile("gd", "epr") == pytest.approx([1, 2], rel=0.1)


def test_studies_with_nothing_in_common_or_no_pick_still_report(study_of):
    lm, gd, none = (
        study_of({name: run}) for name, run in [("lm", (1, 1, 1)), ("gd", (1, 1, 1)), ("gd", "E")]
    )
    assert "No algorithm is feasible on every problem." in told({"a": lm, "b": gd})
    assert "No algorithm is feasible on every problem." in told({"a": none, "b": none})
    assert "Use lm" in told({"a": lm, "b": none})
    assert "no algorithm is feasible there: b." in told({"a": lm, "b": none})


def test_a_problem_that_tips_the_pick_is_named(study_of):
    mild = study_of({"lm": (0.2, 1, 1), "gd": (0.1, 1, 1)})
    stark = study_of({"lm": (0.001, 1, 1), "gd": (0.1, 1, 1)})
    assert Suite({"a": mild, "b": mild, "c": stark}).picks_without() == {"c": "gd"}


def test_the_decision_across_problems_follows_the_first_studys_rules(study_of):
    runs = {"lm": (0.01, 2, 1), "adam": (0.05, 1, 1), "gd": (0.5, 2, 1)}
    for decision, pick in [({}, "lm"), ({"standardize": "max"}, "adam")]:
        studies = {name: study_of(runs, decision=decision) for name in "ab"}
        assert Suite(studies).verdict.pick == pick


def test_the_map_leads_with_its_grid_and_tells_the_best_on_each_criterion(grid):
    text = told(grid)
    maps = text.split("**")
    tables = dict(zip(maps[1::2], maps[2::2], strict=False))
    assert maps[1] == "The pick at each size" and "Use " not in text
    assert "| 5 | 1,336 |\n|---|---|---|\n| 60 | lm | lm |\n| 6,000 | lbfgs | lbfgs |" in maps[2]
    assert "| 6,000 | lm | lm |\n| 1,000,000 | lbfgs | lbfgs |" in tables["Least error"]
    assert "| 60 | adam | adam |" in tables["Least time"]
    assert "built-in problem houses" in text and "no time cap" in text and "†" not in text


def test_the_map_marks_the_cells_that_the_cap_decided(study_of):
    cells = {
        (rows, size): study_of(rows=rows, parameters=size, stop={"max_seconds": 8})
        for rows in (10, 20)
        for size in (12, 24)
    }
    for cell, cut in {(10, 24): ["gd"], (20, 12): ["lm"], (20, 24): ["gd", "adam"]}.items():
        runs = cells[cell].runs
        runs.loc[runs["algorithm"].isin(cut), "stop_reason"] = "max_seconds"
    text = told({str(cell): study for cell, study in cells.items()})
    assert "| 10 | lm | lm |\n| 20 | lm † | lm † |" in text
    assert "a time cap of 8 s" in text


def test_there_is_a_map_only_if_both_sizes_vary(study_of):
    assert "which size" not in told({"a": study_of(rows=10), "b": study_of(rows=20)})
    scattered = {str(n): study_of(rows=n, parameters=12 * n) for n in (10, 20)}
    assert "| 20 rows, 20 inputs | lm | lm | lm | adam |" in told(scattered)


@pytest.mark.parametrize("seed", range(3))
def test_ranks_and_paired_tests_are_scipys(seed):
    random = np.random.default_rng(seed)
    values = pd.DataFrame(random.lognormal([0, 0.3, 2], 0.5, (12, 3)), columns=list("abc"))
    values.loc[0, "b"] = values.loc[0, "a"]
    assert friedman_p(values) == pytest.approx(stats.friedmanchisquare(*values.T.to_numpy()).pvalue)
    ranks = stats.rankdata(values, axis=1)[:, 1]
    interval = stats.ttest_1samp(ranks, 0).confidence_interval(0.9)
    assert mean_ranks(values).loc["b"].tolist() == pytest.approx([ranks.mean(), *interval])

    tests, gaps = paired_tests(values), np.log(values["c"] / values["a"])
    pair = tests.set_index(["first", "second"]).loc["a", "c"]
    interval = stats.ttest_1samp(gaps, 0).confidence_interval(0.9)
    assert pair[["ratio", "low", "high"]].tolist() == pytest.approx(
        np.exp([gaps.mean(), *interval])
    )
    assert (pair["p"], pair["wins"]) == (pytest.approx(stats.wilcoxon(gaps).pvalue), sum(gaps > 0))
    least, middle, most = sorted(tests["p"])
    holm = np.maximum.accumulate([3 * least, 2 * middle, most]).clip(max=1)
    assert sorted(tests["p_holm"]) == pytest.approx(holm)


def test_tables_across_problems_hold_the_studies_own_numbers(study_of, stored, tmp_path):
    studies = [study_of({"lm": (0.1 * n, 1, 9), "gd": (n, 2, 1), "cg": "E"}) for n in range(1, 9)]
    for place, study in enumerate(studies):
        stored(study, tmp_path / f"=n_{place}")
    for _ in range(2):
        assert main(["report", str(tmp_path), "--figures", "svg"]) == 0
    measures = pd.read_csv(tmp_path / "tables/measures.csv")
    assert measures["study"][0] == "'=n_0"
    assert measures["standing"][:3].tolist() == ["pick", "feasible", "excluded"]
    assert measures["epr_high"][:2].tolist() == pytest.approx(
        studies[0].matrix["epr_high"][:2].tolist()
    )
    ranks = pd.read_csv(tmp_path / "tables/ranks.csv").query("criterion == 'epr'")
    assert dict(zip(ranks["algorithm"], ranks["rank"], strict=True)) == {"lm": 1, "gd": 2, "cg": 3}
    pair = pd.read_csv(tmp_path / "tables/pairs.csv").iloc[0]
    assert (pair["wins"], pair["p"], pair["ratio"]) == (8, 2 / 2**8, pytest.approx(10, rel=0.1))
    assert r"=n\_0 & \textbf{0.0" in (tmp_path / "tables/epr.tex").read_text().replace(
        "{0.1", "{0.0"
    )
    assert (tmp_path / "figures/ranks-epr.svg").exists()
    (tmp_path / "tables/ranks.csv").write_text("mine")
    assert main(["report", str(tmp_path)]) == 2


def test_a_sweep_over_networks_on_one_table_says_which_is_best(study_of, stored, tmp_path):
    for width, error in {2: 0.3, 8: 0.1, 32: 0.1}.items():
        runs = {"lm": (error, 1, 1), "gd": (0.5, 1, 1)}
        study = study_of(runs, data="same", parameters=width, model={"hidden": [width]})
        stored(study, tmp_path / f"model.hidden={width}")
    assert main(["report", str(tmp_path)]) == 0
    text = (tmp_path / "report.md").read_text("utf-8")
    assert "# Which network is best" in text and "problems" not in text
    assert re.search(r"least error is with model.hidden=(8|32)\.", text)
    assert "The smallest of them is model.hidden=8." in text
    worst = pd.read_csv(tmp_path / "tables/variants.csv").iloc[-1]
    assert (worst["second"], worst["ratio"]) == ("model.hidden=2", pytest.approx(3, rel=0.1))


@pytest.fixture
def sweep(study_of, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rows in (1000, 300):
        stored(study_of(), tmp_path / "sweep" / f"rows={rows}")
    return tmp_path / "sweep"


def test_a_sweep_reports_in_its_folder_and_names_a_failed_job(sweep, capsys):
    (sweep / "rows=0").mkdir()
    assert main(["report", str(sweep)]) == 0
    text = (sweep / "report.md").read_text("utf-8")
    assert "# Across 2 problems" in text
    assert text.index("| rows=300 |") < text.index("| rows=1000 |")
    assert "rows=0 is left out" in text
    assert "rows=0 is left out" in capsys.readouterr().err
    assert main(["report", str(sweep.rename("moved"))]) == 0
    assert (sweep.parent / "moved/report.md").read_text("utf-8") == text


def test_several_studies_report_in_a_new_folder(sweep, study_of, stored):
    other = stored(study_of(), sweep.parent / "other" / "rows=300")
    assert main(["report", str(sweep / "rows=300"), str(other)]) == 0
    (report,) = sweep.parent.rglob("report.md")
    assert report.parents[1] == sweep.parent / "results/runs"
    assert "| other/rows=300 |" in report.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "does not exist"),
        (["sweep", "nowhere"], "does not exist"),
        (["notes"], "has no environment.json"),
        (["sweep", "--out", "sweep/rows=300"], "is a study"),
        (["sweep/rows=1000", "--out", "sweep/rows=300"], "is a study"),
        (["sweep", "--out", "notes"], "is not trainpick's"),
        (["sweep", "--out", "notes/report.md"], "is a file"),
        (["sweep", "timed"], "same criteria"),
        ([], "required"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_line_and_loses_nothing(
    sweep, study_of, stored, capsys, arguments, cause
):
    stored(study_of(decision={"criteria": ["atp"]}), sweep.parent / "timed")
    (notes := sweep.parent / "notes").mkdir()
    (notes / "report.md").write_text("mine")
    assert main(["report", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.read_text() for path in sweep.parent.rglob("report.*")] == ["mine"]
