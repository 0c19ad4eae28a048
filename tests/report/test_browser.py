from dataclasses import replace

import pytest
from sklearn.metrics import confusion_matrix

from steelyard.comparison._result import Interval, StrategyResult


def matrix(page):
    cells = ("cleared", "false-alarms", "missed", "caught")
    return [int(page.inner_text(f"#{cell}").replace(",", "")) for cell in cells]


def expected_matrix(result, strategy, label, threshold):
    code, predictions = result.classes.index(label), result.predictions
    flagged = predictions.probabilities[strategy][:, code] >= threshold
    return confusion_matrix(predictions.truth == code, flagged).ravel().tolist()


@pytest.mark.parametrize("width", [1280, 768, 320])
@pytest.mark.parametrize("name", ["two_classes", "many_classes"])
def test_the_page_fits_and_opens_with_the_verdict(show, request, name, width):
    result = request.getfixturevalue(name)
    page = show(result.to_html(), width)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.inner_text("h1") == result.verdict.headline
    sections = page.eval_on_selector_all("main > section", "all => all.map(each => each.id)")
    assert sections == ["ranking", "curves", "threshold", "learning", "diagnosis", "method"]
    charts = page.locator("#curves svg[role=img]:visible").all()
    assert len(charts) == 3
    assert all(chart.bounding_box()["width"] > 180 for chart in charts)


def test_the_slider_moves_the_confusion_matrix(show, two_classes):
    page = show(two_classes.to_html())
    tuned = two_classes[two_classes.verdict.best].at_tuned.threshold
    assert float(page.input_value("#slider")) == pytest.approx(tuned, abs=0.0005)
    for index, strategy in enumerate(two_classes.strategies):
        page.select_option("#strategy", index=index)
        for threshold in ("0", "0.123", "0.5", "1"):
            page.fill("#slider", threshold)
            label = two_classes.rare_class
            assert matrix(page) == expected_matrix(
                two_classes, strategy.name, label, float(threshold)
            )


def test_each_of_many_classes_can_be_chosen(show, many_classes, markup):
    page = show(many_classes.to_html())
    page.select_option("#class", index=1)
    page.click("#to-half")
    assert matrix(page) == expected_matrix(many_classes, many_classes.verdict.best, markup, 0.5)
    assert page.inner_text("#threshold .label") == markup
    assert [view.is_visible() for view in page.locator(".view").all()] == [False, True, False]


def test_markup_stays_text(show, two_classes, markup):
    page = show(two_classes.to_html())
    assert page.locator("img").count() == 0
    for section in ("verdict", "ranking", "curves", "threshold", "diagnosis", "method"):
        assert markup in page.text_content(f"#{section}")


def test_a_winner_a_failure_and_a_missing_interval_are_shown(show, two_classes):
    baseline, other = two_classes.strategies
    result = replace(
        two_classes,
        verdict=replace(two_classes.verdict, code="winner", best=other.name),
        strategies=(
            baseline,
            replace(other, gain=Interval(0.1, 0.05, float("inf"))),
            StrategyResult("broken", "broken", "logistic", "failed", "<b>No room</b>"),
        ),
    )
    page = show(result.to_html())
    assert other.name in page.text_content("tr.won")
    assert page.inner_text("tr.failed .why") == "<b>No room</b>"
    assert page.input_value("#strategy") == other.name


def test_notebook_views_keep_to_their_frames(show, two_classes):
    views = [two_classes._repr_html_()] * 2 + [two_classes.diagnosis._repr_html_()]
    page = show("<meta charset=utf-8><h1>Notebook</h1>" + "".join(views))
    first, second, diagnosis = page.main_frame.child_frames
    before = matrix(second)
    first.fill("#slider", "1")
    assert matrix(second) == before != matrix(first)
    assert diagnosis.inner_text("h2") == "Diagnosis"
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    page.wait_for_function("document.querySelector('iframe').offsetHeight > 2000")
