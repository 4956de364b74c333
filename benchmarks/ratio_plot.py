"""Draws ratios to published figures as bars, in SVG."""

from collections.abc import Mapping, Sequence
from html import escape

ROW, LABELS, PANEL, GAP, TOP = 13, 150, 280, 40, 44
LONGEST = 1.4  # the ratio that fills a panel
STYLE = """
text { font: 10px system-ui, sans-serif; fill: #333 }
.title { font-size: 13px; font-weight: 600 }
line { stroke: #333; stroke-dasharray: 3 3 }
"""


def ratio_plot(names: Sequence[str], panels: Mapping[str, Sequence[float]]) -> str:
    """A panel for each title, with a bar for each name."""
    width, height = LABELS + len(panels) * (PANEL + GAP), TOP + ROW * len(names) + 12
    parts = [f'<style>{STYLE}</style><rect width="{width}" height="{height}" fill="white"/>']
    for row, name in enumerate(names):
        place = f'x="{LABELS - 8}" y="{TOP + ROW * row + 9}"'
        parts.append(f'<text {place} text-anchor="end">{escape(name)}</text>')
    for number, (title, ratios) in enumerate(panels.items()):
        left = LABELS + number * (PANEL + GAP)
        parts.append(f'<text class="title" x="{left}" y="18">{escape(title)}</text>')
        for row, ratio in enumerate(ratios):
            top, length = TOP + ROW * row, round(PANEL * min(ratio, LONGEST) / LONGEST)
            colour = "#3f7fbf" if ratio <= 1 else "#d9822b"
            parts += [
                f'<rect x="{left}" y="{top}" width="{length}" height="{ROW - 3}" fill="{colour}"/>',
                f'<text x="{left + 4}" y="{top + 9}" style="fill: white">{ratio:.2f}</text>',
            ]
        par = left + round(PANEL / LONGEST)
        parts += [
            f'<line x1="{par}" x2="{par}" y1="{TOP - 4}" y2="{height - 10}"/>',
            f'<text x="{par}" y="{TOP - 8}" text-anchor="middle">published</text>',
        ]
    size = f'viewBox="0 0 {width} {height}" width="{width}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
