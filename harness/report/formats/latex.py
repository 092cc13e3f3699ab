"""A table as LaTeX, ready for `\\input`."""

import re
from collections.abc import Sequence

from harness.common.text import one_line
from harness.report.document import SIGNATURE, Cell, Grid

_SPELT = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",  # two in a row would become a dash
}


def latex(table: Grid, caption: str) -> str:
    """The caption is a comment, since the float around the table is the author's."""
    lines = [
        rf"% {SIGNATURE} Needs \usepackage{{booktabs}}.",
        f"% {one_line(caption)}.",
        rf"\begin{{tabular}}{{l{'r' * (len(table.head) - 1)}}}",
        r"\toprule",
        _row(table.head),
        r"\midrule",
        *(_row(row, str(row[0]) in table.marked) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[Cell], is_marked: bool = False) -> str:
    first, *rest = map(_escaped, cells)
    return " & ".join([rf"\textbf{{{first}}}" if is_marked else first, *rest]) + r" \\"


def _escaped(text: Cell) -> str:
    special = r"[\\~^<>|&%$#_{}]|-(?=-)"
    return re.sub(special, lambda found: _SPELT.get(found[0], f"\\{found[0]}"), one_line(text))
