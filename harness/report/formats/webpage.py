"""A document as one HTML file with no script, and a table as a piece of a notebook."""

import re
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, tostring

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.common.text import one_line
from harness.report.document import SIGNATURE, Document, Tag, capitalized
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


def _svg(drawing: Element) -> Markup:
    return Markup(tostring(drawing, encoding="unicode"))  # which has escaped the text
