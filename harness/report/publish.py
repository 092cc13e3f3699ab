"""A study's reports. They follow from the stored study alone, so they are the same every time."""

from collections.abc import Mapping
from pathlib import Path

from harness.common.errors import InputError
from harness.common.filenames import FIGURES, HTML, LATEX, MARKDOWN
from harness.common.files import write_whole
from harness.report.charts.figure import rendered
from harness.report.charts.intervals import interval_charts
from harness.report.document import SIGNATURE, Document
from harness.report.formats.latex import latex
from harness.report.formats.markdown import markdown
from harness.report.formats.terminal import summary
from harness.report.formats.webpage import render, webpage
from harness.report.pages.one_study import study_document
from harness.report.pages.verdict_blocks import matrix_grid
from harness.report.palette import palette_of
from harness.report.wording.card import card_grid, card_remarks, card_title
from harness.report.wording.commands import Commands
from harness.report.wording.explanation import explain
from harness.report.wording.phrases import matrix_caption
from harness.verdict.results import Results


def write_reports(study: Results, folder: Path | None = None, figures: str | None = None) -> None:
    """Write the two pages and the matrix as LaTeX, by default into the study's own folder."""
    if (folder := folder or study.folder) is None:
        raise InputError("this study has no folder, so name one for its report")
    matrix = latex(matrix_grid(study.verdict), matrix_caption(study.verdict))
    write_document(study_document(study), folder, figures, {LATEX: matrix})


def write_document(
    document: Document, folder: Path, figures: str | None, tables: Mapping[str, str]
) -> None:
    """As HTML and Markdown, with its `tables` by their paths, and its charts in a file format."""
    files: dict[str, str | bytes] = {
        HTML: webpage(document),
        MARKDOWN: markdown(document),
        **tables,
    }
    for chart in document.charts() if figures else ():
        name = f"{FIGURES}/{chart.name}.{figures}"
        if (folder / name).exists() and SIGNATURE.encode() not in (folder / name).read_bytes():
            raise InputError(f"{folder / name} is not trainpick's, and would be lost")
        files[name] = rendered(chart, document.palette, str(figures))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)


def html_fragment(study: Results) -> str:
    """The pick, the matrix with its charts, and the card, for a notebook."""
    verdict, card = study.verdict, study.card
    is_balanced = study.settings.epr.kind == "balanced"
    palette = palette_of(verdict.decision.matrix.algorithms)
    return render(
        "fragment.html",
        words=explain(verdict, Commands(study, study.folder)),
        table=matrix_grid(verdict),
        caption=matrix_caption(verdict),
        charts=interval_charts(verdict, study.runs, palette),
        card=card and (card_title(card), card_grid(card), card_remarks(card, is_balanced)),
        palette=palette,
    )


def text_summary(study: Results) -> str:
    """The matrix, the pick and the card, as plain text."""
    return summary(study, Commands(study, study.folder))
