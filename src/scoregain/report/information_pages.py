"""The reports of a decomposition and of portability, each also a part of a comparison's."""

from functools import partial

from scoregain.report import drawing
from scoregain.report.drawing import PALE_NEW, PALE_OLD, Row
from scoregain.report.page import Chart, Highlight, Page, Section
from scoregain.results.decomposition import Decomposition
from scoregain.results.estimate import interval_title, percent
from scoregain.results.portability import Portability

PALE_GREY, PALE_BOTH = "#c3c9d1", "#bba9da"


def decomposition_page(result: Decomposition) -> Page:
    parts = result._parts()
    total = sum(part.value for part in parts.values())
    highlights = [
        Highlight(name, percent(part.value / (total or 1)), f"{part} nats")
        for name, part in parts.items()
    ]
    # The shares of a total that may be nothing would be shares of noise.
    shown = any(part.low > 0 for part in parts.values())
    largest = max(parts, key=lambda name: parts[name].value)
    return Page(
        "Where does the information in the two scores lie?",
        f"The largest part is {largest.lower()}" if shown else "No part is shown to be above zero",
        result._where() if result.by_class is None else "The parts are means over the classes.",
        highlights if shown else [],
        [decomposition_section(result)],
    )


def decomposition_section(result: Decomposition) -> Section:
    rows = [
        Row("In both", result.redundant, PALE_GREY),
        Row("Only in the old", result.unique_old, PALE_OLD),
        Row("Only in the new", result.unique_new, PALE_NEW),
        Row("Only together", result.synergy, PALE_BOTH),
    ]
    chart = Chart(
        "decomposition",
        "The joint information in four parts",
        "Switching gives up what is only in the old score, and only an ensemble has all four "
        f"bars; lines are {interval_title(result.confidence)}s.",
        partial(drawing.intervals, rows=rows, title="Nats", percent=False, bars=True),
        drawing.height_for(len(rows)),
    )
    return Section("What the two scores know", [chart], result._blocks())


def portability_page(result: Portability) -> Page:
    table, sentence = result._blocks()
    section = portability_section(result)
    return Page(
        "Does the old score carry over to the new label?",
        "Portability of the old score",
        str(sentence),
        [],
        [Section("Beyond the old label", section.charts, [table])],
    )


def portability_section(result: Portability) -> Section:
    rows = [
        Row("Old score", result.old_given_label, PALE_OLD),
        Row("New score", result.new_given_label, PALE_NEW),
    ]
    chart = Chart(
        "portability",
        "Information beyond the old label",
        "The nearer the old score's bar comes to the new one's, the better it carries over to "
        f"the new label; lines are {interval_title(result.confidence)}s.",
        partial(drawing.intervals, rows=rows, title="Nats", percent=False, bars=True),
        1.5,
    )
    return Section("Does the old score carry over?", [chart], result._blocks())
