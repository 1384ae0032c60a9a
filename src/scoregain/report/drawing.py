"""The colours and marks that all charts share. Everything is set on the axes that is given."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from scoregain.results.estimate import Estimate
from scoregain.results.layout import printable

# Orange and blue stay apart for readers with any common colour blindness.
OLD, NEW, BOTH, HARM = "#c96a12", "#1d5fa8", "#6a4c9c", "#b3261e"
PALE_OLD, PALE_NEW = "#eeb981", "#93bbe6"
INK, MUTED, FAINT = "#1c2430", "#6b7480", "#e3e6ea"
LEAD = LinearSegmentedColormap.from_list("lead", [PALE_OLD, "#f7f7f7", PALE_NEW])
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Matplotlib would otherwise read what stands between two dollar signs as mathematics."""
LONGEST_NAME = 24
MOST_ROWS = 20


@dataclass(frozen=True)
class Row:
    name: str
    value: Estimate | float | None
    colour: str = NEW


def short(name: object, most: int = LONGEST_NAME) -> str:
    """Cut in the middle: names that start alike tend to differ at the end."""
    text = printable(str(name))
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - (most + 1) // 2 :]}"


def height_for(rows: int) -> float:
    return 1.05 + 0.27 * max(rows, 3)


def frame(ax: Axes, x: str, y: str = "", grid: Literal["x", "y", "both"] = "both") -> None:
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(MUTED)
    ax.tick_params(length=0, pad=5)
    ax.grid(axis=grid, color=FAINT, linewidth=0.8)
    ax.set_axisbelow(True)
    ax.set_xlabel(x, **AS_TYPED)
    ax.set_ylabel(y, **AS_TYPED)


def ticks(ax: Axes, which: str, *, percent: bool) -> None:
    def text(value: float, place: int) -> str:
        value = round(value, 12)
        if abs(value) >= 1e4 and not percent:
            return f"{value / 1e6:,g}M" if abs(value) >= 1e6 else f"{value / 1e3:g}k"
        return f"{100 * value:z,g}%" if percent else np.format_float_positional(value + 0, trim="-")

    for axis in (getattr(ax, f"{name}axis") for name in which):
        axis.set_major_locator(MaxNLocator(5 if percent else 4, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(text))


def legend(ax: Axes, *, columns: int = 2) -> None:
    """Above the axes, where it covers nothing, and to the right, clear of long row names."""
    box = ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.5,
    )
    for text in box.get_texts():
        text.update(AS_TYPED)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), [short(name) for name in names], **AS_TYPED)
    ax.set_ylim(len(names) - 0.4, -0.6)


def intervals(ax: Axes, rows: Sequence[Row], title: str, *, percent: bool, bars: bool) -> None:
    """One row for each value, as a dot or a bar, with a line for its interval."""
    for at, row in enumerate(rows):
        if row.value is None:
            ax.text(0.03, at, "not observed", transform=ax.get_yaxis_transform(), va="center")
        elif bars:
            ax.barh(at, float(row.value), 0.62, color=row.colour)
        else:
            ax.plot(float(row.value), at, "o", color=row.colour, markersize=6.5, zorder=4)
        if isinstance(row.value, Estimate):
            ends = row.value.low, row.value.high
            style: dict[str, Any] = {"marker": "|", "linewidth": 1.2} if bars else {"linewidth": 2}
            ax.plot(ends, (at, at), color=INK if bars else row.colour, zorder=3, **style)
    ax.axvline(0, color=INK, linewidth=0.9)
    name_rows(ax, [row.name for row in rows])
    frame(ax, title, grid="x")
    ticks(ax, "x", percent=percent)


def margin_line(ax: Axes, share: float) -> None:
    label = f"Margin: {100 * share:.3g}%"
    ax.axvline(share, color=HARM, linewidth=1.2, linestyle=(0, (4, 2)), label=label)
    legend(ax)


def scaled(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(*(factor * part for part in estimate.to_dict().values()))


def squares(
    ax: Axes,
    names: Sequence[str],
    cells: Iterable[tuple[int, int, float, Sequence[str]]],
    titles: tuple[str, str],
    least_scale: float,
) -> None:
    """A grid from (row, column, lead, lines): blue for a positive lead, orange for a negative."""
    size, cells = len(names), list(cells)
    leads = np.full((size, size), np.nan)
    for row, column, lead, lines in cells:
        leads[row, column] = lead
        for at, line in enumerate(lines):
            ax.text(
                column,
                row + 0.36 * (at - (len(lines) - 1) / 2),
                line,
                ha="center",
                va="center_baseline",
                color=INK,
                fontsize=(9.5 if size < 6 else 8.5) - 1.5 * at,
            )
    most = max(least_scale, 1e-12, *(abs(cell[2]) for cell in cells))
    edges = np.arange(size + 1) - 0.5
    ax.pcolormesh(edges, edges, leads, cmap=LEAD, vmin=-most, vmax=most, edgecolors="w", lw=1.5)
    labels = [short(name, 14) for name in names]
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    crowded = max(map(len, labels)) * size > 36
    ax.set_xticks(range(size), labels, **AS_TYPED, **(slanted if crowded else {}))
    ax.set_yticks(range(size), labels, **AS_TYPED)
    ax.set_ylim(size - 0.5, -0.5)
    frame(ax, titles[1], titles[0])
    ax.grid(visible=False)
    ax.spines["bottom"].set_visible(False)
