import shutil

import numpy as np
import polars as pl
import pytest

from steelyard import compare
from tests.cli.conftest import run

__all__ = ["run"]

MARKUP = "</script><img src=x onerror=\"document.title='run'\"> {{ 7 * 7 }} &amp; " + "w" * 60


def table(sizes, labels, seed=0):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = pl.DataFrame(
        {"a": rng.normal(y), MARKUP: np.where(rng.random(len(y)) < 0.1, np.nan, y % 2)}
    )
    return X.with_columns(pl.nth(1) + rng.normal(size=len(y))), np.array(labels)[y]


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def two_classes():
    """Markup is the rare label, and the name of a column and of a model."""
    from sklearn.linear_model import LogisticRegression

    X, y = table([540, 60], ["ok", MARKUP])
    return compare(X, y, models={MARKUP: LogisticRegression()}, remedies=["smote"], progress=False)


@pytest.fixture(scope="session")
def many_classes():
    X, y = table([300, 60, 30], ["common", MARKUP, "rarest"])
    settings = {"models": ["logistic"], "remedies": ["smote"], "learning_curve": False}
    return compare(X, y, metric="kappa", progress=False, **settings)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file, offline. An error, or any other request, fails the test."""
    context, complaints = browser.new_context(offline=True), []

    def show(html, width=1280):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or complaints.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert complaints == []
