"""The error that bad input raises, and the phrases that its messages share."""

from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used as given.

    `code` is stable, for programs. `detail` names the column, row or value at fault and says
    what to do. `field` is the option to change, where there is one, and `location` the exact
    place in the request, such as ("reference", "race"). `column` is set if its cells are at fault.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        field: str | None = None,
        location: Iterable[str | int] = (),
        *,
        column: str | None = None,
    ) -> None:
        super().__init__(code, detail, field)
        self.code = code
        self.detail = detail
        self.field = field
        self.location = tuple(location) or tuple(field.split(".") if field else ())
        self.column = column

    def __str__(self) -> str:
        return self.detail


def quote(value: object, *, width: int = 60) -> str:
    """Show a user's value in a message, cut short if it is long."""
    text = str(value)
    return f"'{text}'" if len(text) <= width else f"'{text[:width]}…'"


def listing(values: Iterable[object], *, most: int = 10) -> str:
    """Show the first few of a user's values, and count the rest."""
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
