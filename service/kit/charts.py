"""What every chart shares: one style, and SVG that can sit inside a page.

Importing this loads Matplotlib, so import it where a chart is drawn. Figures are made without
pyplot, and the style is set once, so threads may draw at the same time.
"""

import io
import re
import unicodedata
import warnings
from xml.etree import ElementTree

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from service.kit.display import displayable

INK, MUTED, RULE, ACCENT, ALERT = "#1b2430", "#55606e", "#dde2e8", "#1f4e79", "#a8261c"
WIDTH_INCHES = 7.4
# The width of an ordinary letter of a label, with a little to spare.
LETTER_INCHES = 0.068

_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # `$` is money
        "svg.fonttype": "none",  # text stays text, so the reader's fonts show any script
        "svg.hashsalt": "evenhand",  # the same chart gives the same bytes
        "font.size": 8.5,
        "text.color": INK,
        "axes.titlesize": 9,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.edgecolor": MUTED,
        "axes.labelcolor": MUTED,
        "axes.linewidth": 0.6,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": RULE,
        "grid.linewidth": 0.6,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "ytick.labelcolor": INK,
        "legend.frameon": False,
    }
)
# Matplotlib's own font only measures the text here.
warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")


def new_figure(height_inches: float, width_inches: float = WIDTH_INCHES) -> Figure:
    return Figure(figsize=(width_inches, height_inches))


def letters(text: str) -> int:
    """The width of `text` in ordinary letters. Capitals and East Asian scripts take more."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" or char in "MW" for char in text)
    return round(len(text) + 0.7 * wide + 0.25 * sum(map(str.isupper, text)))


def chart_label(text: str, width: int = 30) -> str:
    """A user's text on one line of at most `width` letters."""
    line = " ".join(text.split())
    shown = line[:width]
    while letters(shown) > width:
        shown = shown[:-1]
    return displayable(shown if shown == line else f"{shown[:-1]}…")


def inline_svg(figure: Figure, name: str) -> Markup:
    """The figure as an `<svg class="chart">` element that a screen reader announces as `name`.

    It has no style sheet, style attribute or needless id, so it neither disturbs the page nor
    needs an exception from its content security policy.
    """
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", transparent=True)
    root = ElementTree.fromstring(drawn.getvalue())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
        _as_attributes(parent)
    root.attrib |= {
        "class": "chart",
        "role": "img",
        "aria-label": displayable(name),
        "font-family": _FONTS,
        "stroke-linejoin": "round",
    }
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _as_attributes(element: ElementTree.Element) -> None:
    given = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    given |= dict(re.findall(r"([\w-]+):\s*([^;]+)", given.pop("style", "")))
    given.pop("font-family", None)
    if element.tag == "g":
        given.pop("id", None)
    element.attrib = given
