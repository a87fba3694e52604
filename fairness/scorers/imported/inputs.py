"""A model's inputs, matched to the columns of the applicants that it is measured on."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fairness.core.errors import InputError, listing, quote
from fairness.core.values import find_column, identity
from fairness.scorers.imported.engine import Engine

_FLAGS = {"false": 0.0, "true": 1.0, "0": 0.0, "1": 1.0}


@dataclass(frozen=True)
class Input:
    column: str
    numbers: Mapping[str, float] | None = None  # for a category, what the engine reads for each
    unknown: float = math.nan  # and what it reads for any other value


@dataclass(frozen=True)
class Opened:
    engine: Engine
    inputs: list[Input]
    doubts: dict[str, str] = field(default_factory=dict)  # what the file left open, by code


@dataclass(frozen=True)
class Columns:
    """The dataset, and what the request says that a file may not."""

    names: Sequence[str]
    numeric: Collection[str]
    values: Callable[[str], Sequence[str]]  # a column's distinct values
    features: Sequence[str] | None = None
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def match(self, inputs: Sequence[str] | None, count: int) -> list[str]:
        """The column of each of `count` inputs, which a model may have left without names."""
        if self.features is not None:
            if len(self.features) != count:
                detail = f"The model has {count:,} inputs, and `features` {len(self.features):,}."
                raise InputError("invalid_columns", detail, "features")
            found = [find_column(name, self.names, field="features") for name in self.features]
        elif inputs is None:
            raise InputError(
                "unnamed_inputs",
                f"The file does not name its {count:,} inputs. List their columns in `features`, "
                "in the order of training.",
                "features",
            )
        else:
            found = self._by_name(inputs)
        if len(set(found)) < count:
            twice = next(name for name in found if found.count(name) > 1)
            detail = f"Two inputs mean the column {quote(twice)}. Name each one's in `features`."
            raise InputError("invalid_columns", detail, "features")
        return found

    def _by_name(self, inputs: Sequence[str]) -> list[str]:
        exact = {identity(name): name for name in self.names}
        loose: dict[str, list[str]] = {}
        for name in self.names:
            loose.setdefault(_as_exported(name), []).append(name)
        only = {key: names[0] for key, names in loose.items() if len(names) == 1}
        found = {name: exact.get(identity(name)) or only.get(_as_exported(name)) for name in inputs}
        if absent := [name for name, column in found.items() if column is None]:
            raise InputError(
                "missing_input",
                f"The model reads {listing(absent)}, which the dataset lacks. Its columns are "
                f"{listing(self.names, most=20)}.",
                "dataset_id",
            )
        return [found[name] or "" for name in inputs]

    def number(self, column: str) -> Input:
        """An input of numbers, which a column of true and false can be."""
        if column not in self.numeric and {*map(identity, self.values(column))} <= _FLAGS.keys():
            return Input(column, _FLAGS)
        return Input(column)

    def for_trees(
        self, columns: Sequence[str], stored: Mapping[str, Sequence[str]], coded: Collection[str]
    ) -> tuple[list[Input], dict[str, str]]:
        """The inputs and doubts. `coded` columns are categories, named in `stored` or not."""
        known = {**stored, **self.categories}
        bare = [name for name in coded if name not in known]
        if text := [name for name in bare if name not in self.numeric]:
            raise unnamed_categories(text)
        doubt = (
            f"The file holds only codes for the categories of {listing(bare)}, so the dataset's "
            "numbers are read as those codes. If they are not, give `categories`."
        )
        inputs = [category(c, known[c]) if c in known else self.number(c) for c in columns]
        return inputs, {"category_codes": doubt} if bare else {}


def category(column: str, values: Sequence[str], *, unknown: float = math.nan) -> Input:
    seen: dict[str | None, str] = {}
    for value in values:
        if (key := identity(value)) in seen:
            raise InputError(
                "unsupported_model",
                f"In {quote(column)} the model tells {quote(seen[key])} from {quote(value)}, "
                "which Evenhand reads as one value. Merge or rename them.",
                "file",
            )
        seen[key] = value
    return Input(column, {value: float(i) for i, value in enumerate(values)}, unknown)


def unnamed_categories(columns: Sequence[str]) -> InputError:
    return InputError(
        "unnamed_categories",
        f"The file does not say which value each code of {listing(columns)} stands for. List each "
        "column's values in `categories`, in the order of `frame[column].cat.categories`.",
        "categories",
    )


def _as_exported(name: str) -> str:
    """LightGBM and skl2onnx write an underscore for a space or a mark."""
    return re.sub(r"[\W_]+", "_", identity(name) or "").strip("_")
