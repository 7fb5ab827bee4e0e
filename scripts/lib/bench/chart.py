"""chart.py CAPTION: draws lines of "BLADES OUR_SECONDS RSYNC_SECONDS" from stdin as an SVG."""

import math
import sys
from html import escape

WIDTH, HEIGHT = 680, 380
LEFT, RIGHT, TOP, BOTTOM = 64, 530, 72, 326
# Mid-tones, which stand out from a white page and from a black one.
INK, OURS, RSYNC = "#767d86", "#2f81f7", "#d1640f"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def tick_step(highest: float) -> float:
    power = 10.0 ** math.floor(math.log10(highest / 6))
    return next(power * factor for factor in (1, 2, 5, 10) if highest / (power * factor) <= 6)


def draw(caption: str, blades: list[float], ours: list[float], rsync: list[float]) -> list[str]:
    step = tick_step(max(ours + rsync))
    steps = math.ceil(max(ours + rsync) / step)

    def x(count: float) -> float:
        return LEFT + (RIGHT - LEFT) * count / max(blades)

    def y(seconds: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * seconds / (steps * step)

    parts = [
        text(16, 26, "Time to set up bare blades", 'font-size="17" font-weight="bold"'),
        text(16, 47, caption),
        text((LEFT + RIGHT) / 2, BOTTOM + 42, "blades", 'text-anchor="middle"'),
    ]
    for seconds in (step * number for number in range(steps + 1)):
        parts.append(f'<path d="M{LEFT} {y(seconds):.1f}H{RIGHT}" stroke="{INK}" opacity="0.3"/>')
        parts.append(text(LEFT - 8, y(seconds) + 4, f"{seconds:g} s", 'text-anchor="end"'))
    parts += [text(x(n), BOTTOM + 20, f"{n:g}", 'text-anchor="middle"') for n in blades]

    label_y = -math.inf
    lines = [("parallel rsync", RSYNC, rsync), ("node setup", OURS, ours)]
    for name, colour, times in sorted(lines, key=lambda line: -line[2][-1]):
        points = [(x(count), y(seconds)) for count, seconds in zip(blades, times, strict=True)]
        path = " ".join(f"{px:.1f},{py:.1f}" for px, py in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{a:.1f}" cy="{b:.1f}" r="4" fill="{colour}"/>' for a, b in points]
        label_y = max(points[-1][1], label_y + 38)  # Labels must not overlap.
        parts.append(text(RIGHT + 12, label_y - 3, name, f'fill="{colour}" font-weight="bold"'))
        parts.append(text(RIGHT + 12, label_y + 14, f"{times[-1]:.1f} s", f'fill="{colour}"'))
    return parts


def main() -> None:
    rows = [[float(word) for word in line.split()] for line in sys.stdin]
    blades, ours, rsync = (list(column) for column in zip(*rows, strict=True))
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
        f' viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13" fill="{INK}">',
        *draw(sys.argv[1], blades, ours, rsync),
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()
