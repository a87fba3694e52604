"""LightGBM's model text."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fairness.core.arrays import Floats
from fairness.core.errors import InputError, quote
from fairness.core.values import identity
from fairness.scorers.imported.engine import (
    Engine,
    Link,
    check_tree,
    damaged,
    several_outputs,
    unsupported,
)
from fairness.scorers.imported.inputs import Columns, Opened, unnamed_categories
from fairness.scorers.trees import MIN_ROWS_FOR_THREADS

if TYPE_CHECKING:
    from lightgbm import Booster

Entries = dict[str, str]

_LINKS: dict[Link, str] = {
    "logistic": r"binary sigmoid:\S+|cross_entropy",
    "exp": r"poisson|gamma|tweedie",
    "identity": r"regression(_l1)?|huber|fair|quantile|mape|lambdarank|rank_xendcg|custom",
}
_PER_SPLIT = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_PER_LEAF = ("leaf_value", "leaf_count")


@dataclass(frozen=True)
class LightGBM(Engine):
    format = "lightgbm"
    label = "LightGBM"

    text: str
    scale: float  # the sigmoid's slope, over the number of trees if they are averaged

    @cached_property
    def _booster(self) -> "Booster":
        from lightgbm import Booster

        return Booster(model_str=self.text)

    def margins(self, table: Floats) -> Floats:
        return self._predict(table, contributions=False)

    def contributions(self, table: Floats) -> Floats:
        return self._predict(table, contributions=True)[:, :-1]

    def _predict(self, table: Floats, *, contributions: bool) -> Floats:
        threads = 0 if len(table) >= MIN_ROWS_FOR_THREADS else 1
        found = self._booster.predict(
            table, raw_score=True, pred_contrib=contributions, num_threads=threads
        )
        return np.asarray(self.scale * np.asarray(found))


def read(content: bytes, columns: Columns) -> Opened:
    try:
        return _read(content.decode("utf-8-sig").replace("\r\n", "\n"), columns)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        plain = type(error) is ValueError
        raise damaged("LightGBM", error if plain else "a part of it is missing") from None


def _read(text: str, columns: Columns) -> Opened:
    body, _, tail = text.partition("\nend of trees\n")
    if "\nend of parameters" not in tail:
        raise ValueError("its last lines are missing")
    header, *trees = map(_entries, re.split(r"\nTree=\d+\n", body))
    if (outputs := max(int(header["num_class"]), int(header["num_tree_per_iteration"]))) > 1:
        raise several_outputs(outputs)
    objective = header.get("objective", "custom")
    link = next((link for link, own in _LINKS.items() if re.fullmatch(own, objective)), None)
    if link is None:
        raise unsupported(f"The objective {quote(objective)} cannot be imported.")
    given, infos = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    if not len(given) == len(infos) == int(header["max_feature_idx"]) + 1:
        raise ValueError("its inputs are miscounted")
    if not trees or len(trees) != len(header["tree_sizes"].split()):
        raise ValueError("its list of trees is not whole")
    slope = float(objective.partition("sigmoid:")[2] or 1)
    scale = slope / (len(trees) if "average_output" in header else 1)
    engine = LightGBM(link, False, _checked_text(trees, len(given)), scale)

    unnamed = given == [f"Column_{i}" for i in range(len(given))]
    names = columns.match(None if unnamed else given, len(given))
    info_of = dict(zip(names, infos, strict=True))
    coded = [name for name, info in info_of.items() if info != "none" and info[0] != "["]
    lists = json.loads(tail.partition("\npandas_categorical:")[2].strip() or "null") or []
    stored = {} if len(columns.categories) >= len(lists) else _place(lists, info_of, coded, columns)
    return Opened(engine, *columns.for_trees(names, stored, coded))


def _entries(block: str) -> Entries:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _checked_text(trees: list[Entries], width: int) -> str:
    """The native parser can abort, so it gets only what was checked, written out afresh."""
    lines = ["tree", "version=v4", "num_class=1", "label_index=0", f"max_feature_idx={width - 1}"]
    lines.append("feature_names=" + " ".join(f"input_{i}" for i in range(width)))
    lines.append("feature_infos=" + " ".join(["none"] * width))
    for number, tree in enumerate(trees):
        lines += ["", f"Tree={number}"]
        lines += [f"{key}={' '.join(map(repr, own))}" for key, own in _checked(tree, width).items()]
    return "\n".join([*lines, "", "", "end of trees", ""])


def _checked(tree: Entries, width: int) -> dict[str, list[float]]:
    if tree.get("is_linear", "0") != "0":
        raise unsupported("LightGBM's linear trees cannot be imported, since they give no reasons.")
    leaves, sets = int(tree["num_leaves"]), int(tree["num_cat"])
    counts = dict.fromkeys((*_PER_SPLIT, "internal_count"), leaves - 1)
    counts |= dict.fromkeys(_PER_LEAF, leaves)
    if leaves == 1:
        counts, sets = {"leaf_value": 1}, 0
    if sets:
        bounds = [int(each) for each in tree["cat_boundaries"].split()]
        if bounds != sorted(bounds) or bounds[0]:
            raise ValueError("a tree's categories are out of order")
        counts |= {"cat_boundaries": sets + 1, "cat_threshold": bounds[-1]}
    own: dict[str, list[float]] = {
        key: [*map(float if key in ("threshold", "leaf_value") else int, tree[key].split())]
        for key in counts
    }
    if any(len(own[key]) != count for key, count in counts.items()):
        raise ValueError("a tree lacks some of its nodes")
    if not np.isfinite(own["leaf_value"]).all():
        raise ValueError("a leaf holds no number")
    if leaves != 1:
        nodes = enumerate(zip(*(own[key] for key in _PER_SPLIT), strict=True))
        splits = {
            node: (int(left), int(right))
            for node, (feature, threshold, kind, left, right) in nodes
            if 0 <= feature < width and 0 <= kind < 16 and (kind % 2 == 0 or 0 <= threshold < sets)
        }
        check_tree(splits, set(range(-leaves, 0)))
    return {"num_leaves": [leaves], "num_cat": [sets], **own}


def _place(
    lists: list[list[object]], info_of: dict[str, str], coded: list[str], columns: Columns
) -> dict[str, Sequence[str]]:
    """The file lists pandas' categories in the order of their columns, but does not say which.

    They need not be the `coded` ones: an ordered category is split on as a number.
    """
    values = [[str(value) for value in each] for each in lists]

    def fits(name: str, own: list[str]) -> bool:
        ends = [] if info_of[name] == "none" else info_of[name].strip("[]").split(":")
        if not all(float(end).is_integer() and -1 <= float(end) < len(own) for end in ends):
            return False
        found = {*map(identity, columns.values(name))}
        return not found or not found.isdisjoint(map(identity, own))

    def earliest(names: list[str], wanted: list[list[str]]) -> list[str | None]:
        rest = iter(names)
        return [next((name for name in rest if fits(name, own)), None) for own in wanted]

    likely = [name for name in info_of if name in coded or name not in columns.numeric]
    for names in (coded, likely, list(info_of)):
        placed = earliest(names, values)
        if None not in placed and placed == earliest(names[::-1], values[::-1])[::-1]:
            return dict(zip(map(str, placed), values, strict=True))
    raise unnamed_categories(likely or list(info_of))
