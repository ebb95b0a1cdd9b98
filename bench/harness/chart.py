"""The manual's chart: libulmt's speed-up over each peer, as bars on a logarithmic axis."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape

from model import Line
from tables import times

PEER_COLOURS = {"libgomp": "#1f6fb2", "libomp": "#e69f00"}
WIDTH, PLOT_LEFT, PLOT_RIGHT, PLOT_TOP = 820, 310, 750, 72
ROW_HEIGHT, BAR_HEIGHT = 38, 13
FAINT = 'fill="#57606a" font-size="11"'


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


class Axis:
    def __init__(self, ratios: Sequence[float]) -> None:
        self.least, self.most = min(0.5, *ratios), max(2, *ratios)

    def x(self, ratio: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * math.log(ratio / self.least, self.most / self.least)

    def grid(self, bottom: float) -> Iterator[str]:
        multiples = (1, 2, 5) if self.most / self.least < 5000 else (1,)
        for tick in (multiple * 10.0**power for power in range(-6, 7) for multiple in multiples):
            if self.least <= tick <= self.most:
                yield box(self.x(tick) - 0.5, PLOT_TOP, 1, bottom - PLOT_TOP, "#24292f" if tick == 1 else "#e1e4e8")
                yield text(self.x(tick), bottom + 15, f"{tick:g}x", f'text-anchor="middle" {FAINT}')


def heading() -> Iterator[str]:
    yield text(16, 28, "How many times faster libulmt is", 'font-size="17" font-weight="bold"')
    yield text(
        16, 48, "The same binaries on each runtime. The scale is logarithmic; bars to the left of 1x are losses.", FAINT
    )
    for position, (peer, colour) in enumerate(PEER_COLOURS.items()):
        x = WIDTH - 260 + 125 * position
        yield box(x, 17, BAR_HEIGHT, BAR_HEIGHT, colour)
        yield text(x + BAR_HEIGHT + 6, 28, f"than {peer}")


def bars(line: Line, top: float, axis: Axis) -> Iterator[str]:
    yield text(PLOT_LEFT - 12, top + ROW_HEIGHT / 2 + 4, line.row.title, 'text-anchor="end"')
    for position, (peer, colour) in enumerate(PEER_COLOURS.items()):
        y = top + ROW_HEIGHT / 2 - BAR_HEIGHT + position * (BAR_HEIGHT + 1)
        ratio = line.speed_up([peer])
        left, right = sorted((axis.x(1), axis.x(ratio or 1)))
        yield box(left, y, right - left, BAR_HEIGHT, colour)
        yield text(right + 5, y + BAR_HEIGHT - 2.5, times(ratio) or "not measured", 'font-size="11"')


def draw(lines: Sequence[Line], hardware: str) -> str:
    axis = Axis([line.speed_up([peer]) or 1 for line in lines for peer in PEER_COLOURS])
    bottom = PLOT_TOP + ROW_HEIGHT * len(lines)
    height = bottom + 50
    ranked = sorted(lines, key=lambda line: -(line.speed_up() or 0))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        'role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#24292f">',
        "<title>libulmt's speed-up over libgomp and LLVM's libomp</title>",
        box(0, 0, WIDTH, height, "#ffffff"),
        *heading(),
        *axis.grid(bottom),
        *(part for row, line in enumerate(ranked) for part in bars(line, PLOT_TOP + ROW_HEIGHT * row, axis)),
        text(16, height - 12, hardware, FAINT),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
