"""A document as one HTML file with no script, and a table as a piece of a notebook."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.common.text import one_line
from harness.report.charts.figure import rendered
from harness.report.document import SIGNATURE, Chart, Document, Tag, capitalized
from harness.report.palette import Palette
from harness.report.wording.phrases import percent

_QUANTITY = re.compile(r"(\b\d[\d.,]*(?: (?:[nmu]?s|min|h|[kMGT]?B)|e[-+]\d+)\b)")


def webpage(document: Document) -> str:
    page = render("page.html", document=document, palette=document.palette)
    return f"<!-- {SIGNATURE} -->\n{page}\n"


def render(template: str, **values: Any) -> str:
    """Fill a template, escaping every value."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("harness.report.formats"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else one_line(value),
    )
    environment.filters |= {
        "capitalized": capitalized,
        "kind": _kind,
        "percent": percent,
        "svg": _svg,
        "unbroken": _unbroken,
    }
    environment.tests["tag"] = lambda cell: isinstance(cell, Tag)
    return environment


def _kind(block: object) -> str:
    return type(block).__name__


def _unbroken(text: str) -> Markup:
    """No line may end between a number and its unit or its exponent."""
    parts = _QUANTITY.split(one_line(text))
    parts[1::2] = [Markup('<span class="whole">{}</span>').format(each) for each in parts[1::2]]
    return Markup().join(parts)


def _svg(chart: Chart, palette: Palette) -> Markup:
    """Without what would clash inside a page. matplotlib has escaped the text."""
    text = rendered(chart, palette, "svg").decode()
    (box,), body = re.findall(r'viewBox="(.*?)"', text)[:1], text.partition("</style>\n </defs>")[2]
    opening = Markup('<svg viewBox="{}" role="img" aria-label="{}" stroke-linejoin="round">')
    return opening.format(box, one_line(chart.title)) + Markup(re.sub(r"\s*<[^>]*>", _tidied, body))


def _tidied(tag: re.Match[str]) -> str:
    text = (
        tag[0].strip().replace('<g id="series"', '<g class="series"').replace("xlink:href", "href")
    )
    return re.sub(r'(?<=<g) id=".*?"|(?<=\.\d\d)\d+', "", " ".join(text.split()))
