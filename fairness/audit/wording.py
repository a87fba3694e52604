"""The phrases and number formats that findings and reports share."""

from collections.abc import Iterable

from fairness.audit.results import AmountGroup, Count, GroupRate, Headline
from fairness.data.groups import Group

_LONGEST_NAME = 60


def short(text: str, width: int = _LONGEST_NAME) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def whose(group: Group) -> str:
    """`whose race is Asian and sex is Female`, which also reads well for codes and bands."""
    parts = (f"{short(column)} is {short(value)}" for column, value in group.items())
    return f"whose {' and '.join(parts)}"


def label(group: Group) -> str:
    """`Asian, Female`, for where the columns are already named."""
    return ", ".join(group.values())


def pair(headline: Headline) -> str:
    by = ", by the linear estimator" if headline.linear else ""
    return f"{short(label(headline.group))} against {short(label(headline.against))}{by}"


def columns(names: Iterable[str]) -> str:
    return " and ".join(map(short, names))


def count(value: Count) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def plain_number(value: float) -> str:
    """`40` for 40.0, and otherwise every digit."""
    return str(value).removesuffix(".0")


def rows(value: Count) -> str:
    return f"{count(value)} {'row' if value == 1 else 'rows'}"


def share(group: GroupRate) -> str:
    if isinstance(group, AmountGroup):
        return rows(group.rows)
    return f"{count(group.favorable)} of {count(group.rows)}"


def percent(value: float) -> str:
    """A share that reads as 0% or 100% only if it is."""
    if 0 < value < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def decimal(value: float) -> str:
    return f"{value:z,.3f}"


def fine(value: float) -> str:
    """For NMI, which is tiny even where a small group is treated very differently."""
    return "<0.0001" if 0 < value < 0.0001 else f"{value:z.4f}"


def points(gap: float) -> str:
    """The size of a gap between rates, with enough digits that a real one never reads as 0."""
    size = abs(gap) * 100
    return f"{size:{'.1f' if size >= 0.1 else '.2g'}} percentage points"


def amount(value: float) -> str:
    """Cents for money, and four digits for a rate."""
    return f"{value:z,.2f}" if abs(value) >= 10 else f"{round(value, 12):z.4g}"


def amount_gap(difference: float) -> str:
    size = amount(abs(difference))
    return "equal to" if size == "0" else f"{size} {'above' if difference > 0 else 'below'}"


def ratio(value: float, limit: float, *, digits: int = 2) -> str:
    """A ratio with enough digits that it shows on its own side of the limit."""
    while digits < 12 and (round(value, digits) < limit) != (value < limit):
        digits += 1
    return f"{value:.{digits}f}"


def p_value(value: float, alpha: float) -> str:
    floor = min(0.001, alpha)
    return f"< {floor:g}" if value < floor else ratio(value, alpha, digits=3)


def significance_level(confidence: float) -> float:
    return round(1 - confidence, 12)


def several(phrases: Iterable[str], *, most: int = 6) -> str:
    items = list(phrases)
    shown = "; ".join(items[:most])
    return shown if len(items) <= most else f"{shown}; and {len(items) - most:,} more"


def named(groups: Iterable[GroupRate]) -> str:
    return several(f"{short(label(group.group))} ({share(group)})" for group in groups)
