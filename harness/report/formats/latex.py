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
    "[": "{[}",  # at the start of a row it would be an argument of the line break
    "-": "-{}",  # two in a row would become a dash
}


def latex(table: Grid, caption: str) -> str:
    """The caption is a comment, since the float around the table is the author's."""
    lines = [
        rf"% {SIGNATURE} Needs \usepackage{{booktabs}}.",
        f"% {one_line(caption)}.",
        rf"\begin{{tabular}}{{l{'r' * (len(table.head) - 1)}}}",
        r"\toprule",
        " & ".join(map(_escaped, table.head)) + r" \\",
        r"\midrule",
        *(_row(row, table) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[Cell], table: Grid) -> str:
    name = str(cells[0])
    bold = [name in table.marked, *((name, head) in table.marked_cells for head in table.head[1:])]
    texts = zip(map(_escaped, cells), bold, strict=True)
    return (
        " & ".join(rf"\textbf{{{text}}}" if is_bold else text for text, is_bold in texts) + r" \\"
    )


def _escaped(text: Cell) -> str:
    special = r"[\\~^<>|&%$#_{}\[]|-(?=-)"
    return re.sub(special, lambda found: _SPELT.get(found[0], f"\\{found[0]}"), one_line(text))
