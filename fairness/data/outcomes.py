"""Which rows of an outcome column are favorable. Nothing here is guessed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import Value, identity
from fairness.data.categories import Categories

FAVORABLE, UNFAVORABLE, EMPTY, IGNORED = 1, 0, -1, -2


@dataclass(frozen=True)
class Labels:
    """The user's lists of what an outcome column's values mean."""

    favorable: Sequence[Value]
    unfavorable: Sequence[Value] = ()
    ignore: Sequence[Value] = ()

    def meanings(self, *, blanks: bool = False) -> dict[str, int]:
        """Map the identity of each listed value to FAVORABLE, UNFAVORABLE or IGNORED.

        With `blanks`, an empty value may be listed too, and its key is `""`.
        """
        if not self.favorable:
            raise InputError("invalid_label", "Name at least one favorable value.", "favorable")
        meanings: dict[str, int] = {}
        lists = {"favorable": FAVORABLE, "unfavorable": UNFAVORABLE, "ignore": IGNORED}
        for field, meaning in lists.items():
            for value in getattr(self, field):
                key = identity(value) or ""
                if not key and not blanks:
                    detail = f"`{field}` lists an empty value, which only an audit may do."
                    raise InputError("invalid_label", detail, field)
                if meanings.setdefault(key, meaning) != meaning:
                    detail = (
                        f"{quote(value)} is in more than one of `favorable`, `unfavorable` and "
                        "`ignore`. List it once."
                    )
                    raise InputError("invalid_label", detail, field)
        return meanings


def read_outcomes(
    column: str, values: Categories, labels: Labels, *, blanks: bool = False
) -> NDArray[np.int8]:
    """Return FAVORABLE, UNFAVORABLE, IGNORED or EMPTY for each row.

    A lone value besides the favorable ones is unfavorable. Any more must each be listed.
    """
    meanings = labels.meanings(blanks=blanks)
    blank = meanings.get("", EMPTY)
    found = dict(zip(values.identities, values.labels, strict=True))
    others = [key for key in found if meanings.get(key) != FAVORABLE]
    unlisted = [found[key] for key in others if key not in meanings]
    if unlisted and (len(others) > 1 or labels.unfavorable):
        if len(others) == len(found) and blank != FAVORABLE:
            raise InputError(
                "label_not_found",
                f"Column {quote(column)} never holds {listing(labels.favorable)}. "
                f"Its values are {listing(found.values())}; name the favorable ones.",
                "favorable",
            )
        raise InputError(
            "unlisted_label",
            f"Column {quote(column)} also holds {listing(unlisted)}. "
            "List each value in `favorable`, `unfavorable` or `ignore`.",
            "unfavorable",
        )
    # The last entry serves the code of an empty cell, which is -1.
    by_code = np.array([*(meanings.get(key, UNFAVORABLE) for key in found), blank], dtype=np.int8)
    return by_code[values.codes]
