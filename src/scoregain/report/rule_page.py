"""The report of a tuned decision rule."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from scoregain.report import drawing
from scoregain.report.drawing import INK, MUTED, NEW, PALE_NEW, Row
from scoregain.report.information_pages import PALE_GREY
from scoregain.report.page import Chart, Highlight, Page, Section
from scoregain.results.estimate import decimals, fixed, interval_title, span
from scoregain.results.layout import Block
from scoregain.results.rule_assessment import CurvePoint, RuleAssessment

ANSWERS = {"adopt": "Adopt the tuned rule", "argmax": "Keep plain argmax"}
MOST_CLASSES_DRAWN = 7


def rule_page(result: RuleAssessment) -> Page:
    places = decimals(result.gain)
    interval = f"{interval_title(result.confidence)}: {span(result.gain, places)}"
    highlights = [
        Highlight(f"{_units(result)}, held out", fixed(result.gain.value, places, "+"), interval),
        Highlight("On the same rows", fixed(result.same_row_gain, places, "+"), "tends to flatter"),
        Highlight("Rows assessed", f"{result.rows:,}", f"{len(result.classes)} classes"),
    ]
    gains: list[Block] = [result._gain_table(places), result._facts(places)]
    sections = [Section("The gain", [_gains(result)], gains)]
    if result.curve is not None:
        table = result._curve_table(result.curve, places)
        sections.append(Section("Would more rows help?", [_curve(result, result.curve)], [table]))
    shipped = "The tuned rule is not adopted. This is what it would have changed."
    shipped = result._rule_text() if result.verdict == "adopt" else shipped
    table = result._class_table()
    if result.verdict != "adopt" and result.rule.factors:  # those are argmax's, and all 1
        header, *rows = ([*row[:2], *row[3:]] for row in (table.header, *table.rows))
        table = type(table)(header, rows)
    sections.append(Section("Class by class", _confusions(result), [shipped, table]))
    return Page(
        "Does a tuned decision rule beat plain argmax on new rows?",
        ANSWERS[result.verdict],
        result.reason,
        highlights,
        sections,
        result.verdict,
    )


def _units(result: RuleAssessment) -> str:
    return "Cost saved a row" if result.metric == "costs" else f"Gain in {result.metric}"


def _gains(result: RuleAssessment) -> Chart:
    rows = [
        Row("Same rows", result.same_row_gain, PALE_GREY),
        Row("Cross-half", result.cross_half_gain, PALE_GREY),
        Row("Held out", result.gain, PALE_NEW),
        *([] if result.test_gain is None else [Row("Test rows", result.test_gain, PALE_NEW)]),
    ]
    return Chart(
        "gains",
        "Gain over plain argmax",
        f"Expect the held-out bar, within its {interval_title(result.confidence)}; the same-row "
        "bar is scored on the rows that tuned the rule, so it tends to flatter.",
        partial(drawing.intervals, rows=rows, title=_units(result), percent=False, bars=True),
        drawing.height_for(len(rows)),
    )


def _curve(result: RuleAssessment, points: Sequence[CurvePoint]) -> Chart:
    def draw(ax: Axes) -> None:
        rows, same = [p.rows for p in points], [p.same_row_gain for p in points]
        lows, highs = [p.gain.low for p in points], [p.gain.high for p in points]
        ax.vlines(rows, lows, highs, color=PALE_NEW, linewidth=3)
        ax.plot(rows, same, "s--", color=MUTED, markersize=4.5, label="Same rows")
        ax.plot(rows, [p.gain.value for p in points], "o-", color=NEW, label="Held out")
        ax.axhline(0, color=INK, linewidth=0.9)
        ax.set_xscale("log")
        ax.set_xticks(rows, [f"{size:,}" for size in rows])
        ax.xaxis.set_minor_locator(NullLocator())
        drawing.frame(ax, "Rows that tuned the rule", _units(result), grid="y")
        drawing.ticks(ax, "y", percent=False)
        drawing.legend(ax)

    reading = "The gap between the lines is overfitting: while it is wide, more rows would help."
    return Chart("curve", "Learning curve", reading, draw, 3.0)


def _confusions(result: RuleAssessment) -> list[Chart]:
    before, after = np.array(result.argmax_confusion), np.array(result.tuned_confusion)
    sizes = np.maximum(before.sum(axis=1, keepdims=True), 1e-300)
    moved = np.abs(after - before).sum(axis=1)
    shown = np.sort(np.argsort(-moved, kind="stable")[:MOST_CLASSES_DRAWN]).tolist()
    # More on the diagonal, and less off it, is better.
    better = (after - before) / sizes * (2 * np.eye(len(before)) - 1)

    def draw(ax: Axes, counts: np.ndarray, leads: np.ndarray) -> None:
        cells = [
            (row, column, leads[a, b], (f"{counts[a, b] / sizes[a, 0]:.0%}", _rows(counts[a, b])))
            for row, a in enumerate(shown)
            for column, b in enumerate(shown)
        ]
        names = [str(result.classes[at]) for at in shown]
        drawing.squares(ax, names, cells, ("True class", "Predicted class"), 0.05)

    some = f" ({len(shown)} of {len(before)} classes)" * (len(shown) < len(before))
    height = min(1.4 + 0.5 * len(shown), 4.0)
    return [
        Chart(
            "confusion_before",
            f"Before: plain argmax{some}",
            "Each row shows where one true class's rows go, so the diagonal is what is right.",
            partial(draw, counts=before, leads=0 * better),
            height,
        ),
        Chart(
            "confusion_after",
            f"After: tuned, held out{some}",
            "Blue squares have more hits or fewer errors than before, and orange ones the reverse.",
            partial(draw, counts=after, leads=better),
            height,
        ),
    ]


def _rows(rows: float) -> str:
    return f"({rows:,.0f})" if rows < 1e5 else f"({rows / 1e3:,.0f}k)"
