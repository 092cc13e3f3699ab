"""`trainpick report`: write a stored study's report again, or one across several studies."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.cli.arguments import Parser
from harness.common.errors import InputError
from harness.common.filenames import ENVIRONMENT, FIGURES, HTML, LATEX, MARKDOWN, TABLES

if TYPE_CHECKING:
    from harness.study.stored import Study

_EXAMPLES = """\
examples:
  trainpick report results/runs/houses              write its own report again
  trainpick report results/runs/houses --figures pdf
  trainpick report SWEEP_DIR                        across the sweep, in its folder
  trainpick report first second third --out summary
"""


def main(arguments: Sequence[str]) -> int:
    """Write the report, and print where it is."""
    options = _parser().parse_intermixed_args(arguments)
    from harness.report.publish import write_reports

    given = list({folder.resolve(): folder for folder in options.folders}.values())
    if len(given) == 1 and not _jobs_of(given[0]):
        study, out = _judged(given[0]), options.out or given[0]
        if out.resolve() != given[0].resolve():
            _require_free(out, {})
        write_reports(study, out, options.figures)
    else:
        out = _report_across(given, options.out, options.figures)
    print(f"Report: {out / HTML}")
    if options.figures:
        print(f"Figures: {out / FIGURES}")
    return 0


def _parser() -> Parser:
    parser = Parser("report", _EXAMPLES)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="STUDY_DIR", help="a study's folder, or a sweep's")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: the one folder given, or a new one under results/runs)",
    )
    add("--figures", choices=["pdf", "svg", "png"], help=f"also write each chart to {FIGURES}/")
    return parser


def _report_across(given: list[Path], out: Path | None, figures: str | None) -> Path:
    from harness.cli.conducting import new_folder
    from harness.report.pages.across import suite_document
    from harness.report.pages.rankings import Rankings
    from harness.report.pages.variants import Variants, are_variants, variants_document
    from harness.report.publish import write_document
    from harness.report.suite import Suite
    from harness.report.tables import suite_tables

    named = {folder.resolve() for folder in given}
    folders = {job.resolve(): job for folder in given for job in _jobs_of(folder) or [folder]}
    studies, left_out = {}, {}
    for name, (path, folder) in zip(_names(list(folders)), folders.items(), strict=True):
        try:
            studies[name] = _judged(folder)
        except InputError as error:
            if path in named:
                raise
            # Without the path, so that the report does not depend on where the sweep lies.
            left_out[name] = str(error).replace(str(folder), name)
            print(f"{name} is left out: {left_out[name]}", file=sys.stderr)
    if not studies:
        raise InputError(f"no study in {', '.join(map(str, given))} has results yet")
    suite = Suite(studies)
    comparison = Variants(suite) if are_variants(suite) else Rankings(suite)
    if isinstance(comparison, Variants):
        document = variants_document(suite, comparison, left_out)
    else:
        document = suite_document(suite, comparison, left_out)
    files = suite_tables(suite, comparison)
    tables = {f"{TABLES}/{name}": text for name, text in files.items()}
    out = out or (given[0] if len(given) == 1 else new_folder("report"))
    _require_free(out, tables)
    write_document(document, out, figures, tables)
    return out


def _judged(folder: Path) -> "Study":
    """The study, unless it was interrupted before there was anything to decide on."""
    from harness.study.stored import load_study

    study = load_study(folder)
    try:
        _ = study.verdict
    except InputError as error:
        raise InputError(f"in {folder}, {error}") from None
    return study


def _is_study(folder: Path) -> bool:
    return (folder / ENVIRONMENT).is_file()


def _jobs_of(folder: Path) -> list[Path]:
    """A sweep's studies, and the folders of its failed jobs; none if this is no sweep's folder."""
    if _is_study(folder) or not folder.is_dir():
        return []
    inner = (each for each in folder.iterdir() if each.is_dir())
    return sorted((each for each in inner if _is_study(each) or "=" in each.name), key=_in_order)


def _in_order(folder: Path) -> tuple[str, str]:
    """So that rows=300 comes before rows=1000."""
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), folder.name), folder.name


def _names(folders: list[Path]) -> list[str]:
    """The folders' own names, or as much of their paths as tells them apart."""
    if len({folder.name for folder in folders}) == len(folders):
        return [folder.name for folder in folders]
    shared = Path(os.path.commonpath([folder.parent for folder in folders]))
    return [folder.relative_to(shared).as_posix() for folder in folders]


def _require_free(out: Path, tables: dict[str, str]) -> None:
    """Refuse to replace a study's own report, or any file that is not one of our reports."""
    from harness.report.document import SIGNATURE

    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out needs a folder")
    if _is_study(out):
        raise InputError(f"{out} is a study, whose own report would be lost; choose another --out")
    # A CSV file has no room for a signature, and is known by its header.
    headers = {
        name: text.partition("\n")[0] for name, text in tables.items() if name.endswith(".csv")
    }
    for name in (HTML, MARKDOWN, LATEX, *tables):
        path, mark = out / name, headers.get(name, SIGNATURE).encode()
        if path.exists() and mark not in path.read_bytes().partition(b"\n")[0]:
            raise InputError(f"{path} is not trainpick's, and would be lost; choose another --out")
