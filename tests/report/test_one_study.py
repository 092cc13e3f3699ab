import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from harness.cli.main import main
from harness.report.document import Bullets, Document, Grid, Tag
from harness.report.formats.latex import latex
from harness.report.formats.markdown import markdown
from harness.report.formats.webpage import webpage
from harness.report.pages.one_study import study_document
from harness.report.publish import html_fragment, text_summary, write_reports
from harness.report.wording.explanation import explain
from support.studies import contents

FILES = ("report.html", "report.md", "matrix.tex")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def rendered(text):
    return Page(MarkdownIt().enable("table").render(text))


def both_pages(study):
    document = study_document(study)
    return Page(webpage(document)), rendered(markdown(document))


@pytest.mark.slow
def test_every_form_gives_the_pick_and_every_reason(any_study):
    words = explain(any_study.verdict)
    for page in (*both_pages(any_study), Page(html_fragment(any_study))):
        for sentence in (
            words.headline,
            words.sureness,
            *words.basis,
            *words.reasons.values(),
            *words.failures,
        ):
            assert sentence in page.text
    assert words.headline in text_summary(any_study)


def test_an_unsettled_report_gives_its_command(study_of):
    for page in both_pages(study_of(repeats=3)):
        assert "trainpick run config.yaml repeats=10" in page.text


@pytest.mark.slow
def test_no_chart_has_a_coordinate_that_is_not_a_number(any_study):
    places = re.findall(r' (?:d|x|y|transform)="(.*?)"', webpage(study_document(any_study)))
    assert places
    assert not re.search("nan|inf", " ".join(places))


def test_users_text_stays_text(study_of, hostile):
    study = study_of({"lm": (1, 1, 1), "mine": hostile}, target=hostile, table=f"{hostile}.csv")
    for page in (*both_pages(study), Page(html_fragment(study))):
        assert hostile in page.text
        assert not page.tags & {"script", "img", "em"}
    assert "a" not in both_pages(study)[1].tags


@pytest.mark.parametrize("text", ["- a", "1. a", "# a", "> a", "---", "+", "```", "a\n\n# b"])
def test_text_starts_no_markdown_block(text):
    page = rendered(markdown(Document("t", "s", [Bullets([text])], [], {})))
    assert page.tags == {"h1", "p", "ul", "li"}
    assert page.text.split() == ["t", "s", *text.split()]


def test_latex_escapes_names_and_marks_the_winner():
    table = Grid(["a", "b"], [[Tag("x_y--z"), r"5% & \input{$}"]], marked=["x_y--z"])
    row = r"\textbf{x\_y-{}-z} & 5\% \& \textbackslash{}input\{\$\} \\"
    assert row in latex(table, "caption").splitlines()


@pytest.mark.slow
def test_a_moved_study_gives_the_same_bytes_in_another_process(study_of, stored, tmp_path):
    study = study_of({"lm": (0.1, 1, 10), "mine": "Error: no", "gd": (0.2, 0.3, 5)})
    study.folder = stored(study, tmp_path / "here")
    write_reports(study)
    moved = shutil.copytree(study.folder, tmp_path / "there", ignore=lambda *_: FILES)
    script = (
        "import sys; from harness.cli.main import main; main(['report', sys.argv[1]]);"
        "assert not {'torch', 'hydra'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, moved], check=True)
    for name in FILES:
        assert (moved / name).read_bytes() == (study.folder / name).read_bytes()


def test_an_interrupted_study_reports_and_says_so(study_of, stored, tmp_path):
    study = study_of()
    study.runs = study.runs.head(7)
    folder = stored(study, tmp_path / "study")
    (folder / "history.csv").unlink()
    assert main(["report", str(folder)]) == 0
    assert "unfinished: 7 of its 18 runs" in (folder / "report.md").read_text("utf-8")
    assert "Convergence" not in (folder / "report.html").read_text("utf-8")


def test_a_hundred_repeats_stay_under_a_megabyte(study_of):
    names = ["gd", "cg", "bfgs", "lbfgs", "lm", "sgd", "adam"]
    study = study_of({name: (n + 1, 9 - n, 1e4) for n, name in enumerate(names)}, repeats=100)
    html = webpage(study_document(study))
    assert html.count("<use") >= 3 * 700  # a dot for every run on every criterion
    assert len(html.encode()) < 1e6


@pytest.mark.parametrize(
    ("changes", "exception"),
    [
        ({"stop": {"max_seconds": 5}}, "ends training by the clock"),
        ({"repeats": "auto"}, "number of repeats may differ"),
        ({"device": "cuda"}, "CUDA kernels"),
        ({"dataset": None}, "Its data or code came from Python"),
    ],
)
@pytest.mark.slow
def test_only_the_exceptions_that_apply_are_stated(study_of, changes, exception):
    assert exception in markdown(study_document(study_of(**changes)))
    assert exception not in markdown(study_document(study_of()))


def test_mixed_hardware_is_remarked_on(study_of):
    study = study_of()
    assert "kinds of hardware" not in markdown(study_document(study))
    study.runs["hardware"] = np.where(study.runs["repeat"] < 2, "old", "new")
    assert "2 kinds of hardware" in markdown(study_document(study))


def test_tuning_is_shown_apart_from_time(study_of):
    study = study_of({"adam": (0.1, 1, 1)})
    rates = pd.Series([0.03, 0.01, 0.01, 0.003, 0.01, 0.03])
    study.runs["tuned"], study.runs["tuning_seconds"] = rates.map("learning_rate={}".format), 7.0
    text = markdown(study_document(study))
    assert "| learning_rate = 0.01 (3) | 7 s |" in text
    assert "learning_rate=0." in text


@pytest.mark.parametrize("kind", ["pdf", "svg", "png"])
@pytest.mark.slow
def test_figures_are_the_pages_charts_and_replace_only_their_own(kind, study_of, stored, tmp_path):
    folder = stored(study_of(), tmp_path / "study")
    assert main(["report", str(folder), "--figures", kind]) == 0
    first = contents(folder / "figures")
    assert len(first) == (folder / "report.html").read_text("utf-8").count("<figure>") == 9
    assert all(data[:5] in (b"%PDF-", b"<?xml", b"\x89PNG\r") for data in first.values())
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        assert main(["report", str(folder), "--figures", kind]) == 0
    assert contents(folder / "figures") == first
    (mine := folder / "figures" / f"atp.{kind}").write_text("mine")
    assert (main(["report", str(folder), "--figures", kind]), mine.read_text()) == (2, "mine")


def test_equation_numbers_keep_to_the_working(any_study):
    text = markdown(study_document(any_study)).partition("## The working")[0]
    assert not re.search(
        r"(rule|tie-break|equation) \(\d+\)|(?<!criteria's )(?<!starting )\b[Ww]eights\b", text
    )


def test_the_fragment_styles_nothing_outside_itself(study_of):
    assert not Page(html_fragment(study_of())).tags & {"style", "link", "html"}


def test_the_bar_of_wins_is_labelled_and_needs_enough_repeats(study_of):
    assert "Share of wins" in Page(webpage(study_document(study_of()))).text
    few = webpage(study_document(study_of(repeats=3)))
    assert "Too few repeats" in few and 'class="shares"' not in few
