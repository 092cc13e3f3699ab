"""A study's reports. They follow from the stored study alone, so they are the same every time."""

from pathlib import Path

from harness.common.errors import InputError
from harness.common.filenames import HTML, LATEX, MARKDOWN
from harness.common.files import write_whole
from harness.report.document import Document
from harness.report.formats.latex import latex
from harness.report.formats.markdown import markdown
from harness.report.formats.terminal import summary
from harness.report.formats.webpage import render, webpage
from harness.report.pages.one_study import study_document
from harness.report.pages.verdict_blocks import matrix_grid
from harness.report.palette import palette_of
from harness.report.wording.answer import resume_words
from harness.report.wording.card import card_grid, card_remarks, card_title
from harness.report.wording.explanation import explain
from harness.report.wording.phrases import matrix_caption
from harness.verdict.results import Results


def write_reports(study: Results, folder: Path | None = None) -> None:
    """Write the two pages and the matrix as LaTeX, by default into the study's own folder."""
    if (folder := folder or study.folder) is None:
        raise InputError("this study has no folder, so name one for its report")
    write_pages(study_document(study), folder)
    write_whole(folder / LATEX, latex(matrix_grid(study.verdict), matrix_caption(study.verdict)))


def write_pages(document: Document, folder: Path) -> None:
    """Write a document as HTML and as Markdown."""
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / HTML, webpage(document))
    write_whole(folder / MARKDOWN, markdown(document))


def html_fragment(study: Results) -> str:
    """The pick, the matrix and the card, for a notebook."""
    verdict, card = study.verdict, study.card
    is_balanced = study.settings.epr.kind == "balanced"
    return render(
        "fragment.html",
        words=explain(verdict, resume_words(study, study.folder)),
        table=matrix_grid(verdict),
        caption=matrix_caption(verdict),
        card=card and (card_title(card), card_grid(card), card_remarks(card, is_balanced)),
        palette=palette_of(verdict.decision.matrix.algorithms),
    )


def text_summary(study: Results) -> str:
    """The matrix, the pick and the card, as plain text."""
    return summary(study, resume_words(study, study.folder))
