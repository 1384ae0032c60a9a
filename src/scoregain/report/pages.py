"""From any result to its page."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from scoregain.errors import InputError
from scoregain.report.comparison_page import comparison_page, study_page
from scoregain.report.information_pages import decomposition_page, portability_page
from scoregain.report.page import Page, Section
from scoregain.report.rule_page import rule_page
from scoregain.report.selection_page import selection_page
from scoregain.report.swap_page import swap_page
from scoregain.results.base import Result
from scoregain.results.comparison import Comparison
from scoregain.results.decomposition import Decomposition
from scoregain.results.portability import Portability
from scoregain.results.rule_assessment import RuleAssessment
from scoregain.results.selection import Selection
from scoregain.results.study import Study
from scoregain.results.swap_sets import SwapSets

PAGES: dict[type, Callable[[Any], Page]] = {
    Comparison: comparison_page,
    Decomposition: decomposition_page,
    Portability: portability_page,
    RuleAssessment: rule_page,
    Selection: selection_page,
    Study: study_page,
    SwapSets: swap_page,
}


def page_of(result: Result, swap_sets: SwapSets | None = None) -> Page:
    if type(result) not in PAGES:
        raise InputError(
            f"`result` is of type {type(result).__name__}. Give what compare, select, decompose, "
            "portability, swap_sets, retrain or tune_rule returns."
        )
    page = PAGES[type(result)](result)
    return page if swap_sets is None else _with_swap_sets(page, result, swap_sets)


def _with_swap_sets(page: Page, result: Result, swap: SwapSets) -> Page:
    if not isinstance(result, Comparison) or not isinstance(swap, SwapSets):
        raise InputError(
            "`swap_sets` adds what swap_sets() returns to the report of what compare() returns, "
            f"but these are a {type(swap).__name__} and a {type(result).__name__}. Leave it out."
        )
    own, other = ((r.old_name, r.new_name, r.positive) for r in (result, swap))
    if own != other:
        raise InputError(
            "`swap_sets` is from {!r} to {!r} with the event {!r}, but the comparison is from {!r} "
            "to {!r} with the event {!r}. Give both the same columns.".format(*other, *own)
        )
    swapped = swap_page(swap)
    (section,) = swapped.sections
    remarks = [note.message for note in swap.notes]
    if swap.rows != result.rows:
        remarks.append(f"The verdict rests on {result.rows:,} rows, and this on {swap.rows:,}.")
    added = Section(
        "Who is decided differently?",
        section.charts,
        [*section.blocks, *remarks],
        f"{swapped.answer}. {swapped.reason}",
    )
    # The last are money if there is any, and come in pairs where labels are missing.
    worth = swapped.highlights[-1 - bool(swap.event_bounds) :]
    worth = [replace(item, title=f"Switching: {item.title.lower()}") for item in worth]
    return replace(
        page,
        highlights=[*page.highlights, *worth],
        sections=[*page.sections[:3], added, *page.sections[3:]],
    )
