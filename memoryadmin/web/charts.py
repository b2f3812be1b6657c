"""The geometry of the charts that templates draw as SVG. Whole numbers only, which no locale rewrites."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from memoryadmin.web.moments import spelled

WIDTH, HEIGHT = 720, 220
HALF_WIDTH = 396
DAYS_BETWEEN_LABELS = 7
LEFT, TOP, BOTTOM = 52, 18, 26
STEPS = 4


@dataclass(frozen=True)
class Column:
    label: Any
    count: int
    x: int
    y: int
    width: int
    height: int

    @property
    def middle(self) -> int:
        return self.x + self.width // 2


@dataclass(frozen=True)
class Columns:
    columns: list[Column]
    # Each grid line's count and height.
    grid: list[tuple[int, int]]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT


def by_month(series: Sequence[tuple[date, int]]) -> Columns:
    return columns([((spelled(month, "LLLL y"), spelled(month, "LLL")), count) for month, count in series])


def by_day(series: Sequence[tuple[date, int]]) -> Columns:
    """Only some days are named on the axis, the last among them."""
    named = {day for day, _count in series[::-DAYS_BETWEEN_LABELS]}
    labels = {day: (spelled(day, "d MMMM"), spelled(day, "d MMM") if day in named else "") for day, _count in series}
    return columns([(labels[day], count) for day, count in series], HALF_WIDTH)


def columns(series: Sequence[tuple[Any, int]], width: int = WIDTH) -> Columns:
    step = _round_step(max((count for _label, count in series), default=0) / STEPS)
    floor, slot = HEIGHT - BOTTOM, (width - LEFT) // max(len(series), 1)

    def height(count: int) -> int:
        return math.ceil(count * (floor - TOP) / (step * STEPS))

    return Columns(
        [
            Column(label, count, LEFT + index * slot + slot // 5, floor - height(count), slot * 3 // 5, height(count))
            for index, (label, count) in enumerate(series)
        ],
        [(step * index, floor - height(step * index)) for index in range(STEPS + 1)],
        width,
    )


def _round_step(least: float) -> int:
    magnitude: int = 10 ** int(math.log10(max(least, 1)))
    return next(magnitude * factor for factor in (1, 2, 3, 5, 10) if magnitude * factor >= least)
