"""A document as one HTML file with no script, and a table as a piece of a notebook."""

from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, tostring

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.report.document import SIGNATURE, Document, Tag, capitalized, one_line
from harness.report.phrases import percent


def webpage(document: Document) -> str:
    page = render("page.html", document=document, palette=document.palette)
    return f"<!-- {SIGNATURE} -->\n{page}\n"


def render(template: str, **values: Any) -> str:
    """Fill a template, escaping every value."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("harness.report"),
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
    }
    environment.tests["tag"] = lambda cell: isinstance(cell, Tag)
    return environment


def _kind(block: object) -> str:
    return type(block).__name__


def _svg(drawing: Element) -> Markup:
    return Markup(tostring(drawing, encoding="unicode"))  # which has escaped the text
