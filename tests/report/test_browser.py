"""The pages as a browser lays them out. Skips without Chromium, but never in CI."""

import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from harness.report.formats.webpage import webpage
from harness.report.pages.across import suite_document
from harness.report.pages.one_study import study_document
from harness.report.pages.rankings import Rankings
from harness.report.pages.variants import Variants, variants_document
from harness.report.suite import Suite
from support.studies import houses, quick

pytestmark = pytest.mark.slow
WIDTHS = (1280, 768, 360)
FAULTS = """() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  all("details").forEach(fold => { fold.open = true; });
  const faults = all("html, .table, pre, dd, figure, th, td")
    .filter(each => each.scrollWidth > each.clientWidth + 1)
    .map(each => `overflows: ${each.tagName} ${each.innerText.slice(0, 60)}`);
  for (const chart of all("figure > svg")) {
    const frame = chart.getBoundingClientRect();
    const labels = all("text", chart).map(each => [each.textContent, each.getBoundingClientRect()]);
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    labels.forEach(([text, box], index) => {
      if (shared(box, frame, "left", "right") < box.width - 1
          || shared(box, frame, "top", "bottom") < box.height - 2) faults.push(`cut off: ${text}`);
      for (const [other, its] of labels.slice(index + 1))
        if (shared(box, its, "left", "right") > 1 && shared(box, its, "top", "bottom") > 2)
          faults.push(`overlap: ${text} and ${other}`);
    });
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def faults_of(browser, tmp_path):
    def faults(html):
        path = tmp_path / "report.html"
        path.write_text(html, "utf-8")
        found = []
        with browser.new_context(offline=True) as context:
            page = context.new_page()
            page.on("request", lambda request: found.append(f"request: {request.url}"))
            # What the page's own policy blocks is never requested, but is logged.
            page.on("console", lambda message: found.append(f"console: {message.text}"))
            page.goto(path.as_uri())
            for width in WIDTHS:
                page.set_viewport_size({"width": width, "height": 800})
                found += [f"{width}: {fault}" for fault in page.evaluate(FAULTS)]
        found.remove(f"request: {path.as_uri()}")
        return found

    return faults


def test_a_study_needs_no_network_and_fits_every_screen(any_study, faults_of):
    assert faults_of(webpage(study_document(any_study))) == []


@pytest.mark.parametrize("step", [1, 5], ids=["grid", "scatter"])
def test_a_sweep_needs_no_network_and_fits_every_screen(grid, step, faults_of):
    suite = Suite(dict(list(grid.items())[::step]))
    assert faults_of(webpage(suite_document(suite, Rankings(suite), {}))) == []


def test_a_sweep_over_networks_fits_every_screen(study_of, faults_of):
    studies = {
        f"model.hidden={n},model.activation=leaky_relu": study_of(data="same", parameters=n)
        for n in (4, 8, 16)
    }
    suite = Suite(studies)
    assert faults_of(webpage(variants_document(suite, Variants(suite), {}))) == []


def test_printing_shows_what_is_folded(study_of, browser):
    with browser.new_page() as page:
        page.set_content(webpage(study_document(study_of())))
        is_shown = "() => [...document.querySelectorAll('details p')].map(p => p.checkVisibility())"
        assert set(page.evaluate(is_shown)) == {False}
        page.emulate_media(media="print")
        assert set(page.evaluate(is_shown)) == {True}


def test_faults_are_found(study_of, faults_of):
    spoilt = (
        '<img src="beside.png"><pre style="white-space:pre">' + "wide" * 99 + "</pre>"
        '<figure><svg viewBox="0 0 99 99"><text y="20">a</text><text y="20">b</text>'
        '<text x="97" y="50">c</text></svg></figure>'
    )
    html = webpage(study_document(study_of())).replace("</main>", spoilt)
    found = " ".join(faults_of(html))
    for fault in ("beside.png", "overflows: PRE", "overlap: a and b", "cut off: c"):
        assert fault in found


@pytest.mark.parametrize("classes", [0, 3, 15])
def test_a_card_fits_every_screen_and_keeps_names_as_text(classes, hostile, faults_of):
    frame = houses(200).rename(columns={"area": hostile})
    if classes:
        frame["price"] = pd.qcut(frame["price"], classes, labels=False).map(
            lambda n: f"<b>class {n}"
        )
    html = webpage(study_document(quick(frame, hidden=None)))
    assert "Which inputs matter" in html and "<script>" not in html and "<b>" not in html
    assert faults_of(html) == []
