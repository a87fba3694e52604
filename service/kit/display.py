"""Users' text, made safe to show beside our own."""

import re

# Control characters, and the marks that override the direction of whatever follows them.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_END_OF_RIGHT_TO_LEFT = re.compile(rf"(?<={_RIGHT_TO_LEFT})(?![ -]?{_RIGHT_TO_LEFT})")


def displayable(text: str) -> str:
    """Show hidden characters as a mark, and keep Arabic or Hebrew from reordering later figures."""
    shown = _HIDDEN.sub("\N{REPLACEMENT CHARACTER}", text)
    return _END_OF_RIGHT_TO_LEFT.sub("\N{LEFT-TO-RIGHT MARK}", shown)


def shown_in_page(value: object) -> object:
    """Jinja's `finalize`. Markup passes by, so `| e` keeps a value that a form must send back."""
    return displayable(value) if type(value) is str else value
