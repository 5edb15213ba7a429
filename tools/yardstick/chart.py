"""A chart of compile time against run time, from what `speed --record` wrote."""

import json
from argparse import Namespace
from collections.abc import Iterator
from html import escape
from math import log10
from pathlib import Path

WIDTH, HEIGHT = 640, 360
LEFT, RIGHT, TOP, BOTTOM = 70, 610, 20, 305
COMPILE_TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]
COLOURS = ["#1a7f37", "#bc4c00", "#0969da", "#8250df"]
Record = dict[str, dict[str, float]]


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def elements(records: dict[str, Record]) -> Iterator[str]:
    slowest = max(row["run_time"] for record in records.values() for row in record.values())
    run_ticks = [half / 2 for half in range(1, int(2 * slowest) + 2)]

    def x(compile_time: float) -> float:
        return LEFT + (RIGHT - LEFT) * (1 - log10(compile_time) / log10(COMPILE_TICKS[0]))

    def y(run_time: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (run_time - run_ticks[0]) / (run_ticks[-1] - run_ticks[0])

    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>'
    for tick in COMPILE_TICKS:
        yield f'<path d="M{x(tick):.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>'
        yield text(x(tick), BOTTOM + 18, f"1/{1 / tick:.0f}" if tick < 1 else "1")
    for tick in run_ticks:
        yield f'<path d="M{LEFT} {y(tick):.0f}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 8, y(tick) + 4, f"{tick:.1f}", 'text-anchor="end"')
    yield text((LEFT + RIGHT) / 2, HEIGHT - 12, "compile time, as a share of llc -O2's")
    turned = 'text-anchor="middle" transform="rotate(-90)"'
    yield text(-(TOP + BOTTOM) / 2, 22, "run time, over llc -O2's", turned)
    for (label, record), colour in zip(records.items(), COLOURS):
        for name, row in record.items():
            across, down = x(1 / row["speedup"]), y(row["run_time"])
            size = 'r="7"' if name == "geomean" else 'r="3" opacity="0.45"'
            yield f'<circle cx="{across:.0f}" cy="{down:.0f}" {size} fill="{colour}"/>'
            if name == "geomean":
                bold = f'text-anchor="middle" font-weight="bold" fill="{colour}"'
                yield text(across, down - 20, label, bold)


def main(options: Namespace) -> bool:
    pairs = (argument.rsplit("=", 1) for argument in options.records)
    records: dict[str, Record] = {label: json.loads(Path(f).read_text()) for label, f in pairs}
    records["llc -O2"] = {"geomean": {"speedup": 1.0, "run_time": 1.0}}
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        f' width="{WIDTH}" font-family="sans-serif" font-size="13">'
    )
    options.output.write_text("\n".join([opening, *elements(records), "</svg>", ""]))
    return True
