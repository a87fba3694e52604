"""XGBoost's JSON and UBJSON files."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairness.core.arrays import Floats, Plain
from fairness.core.errors import InputError, quote
from fairness.scorers.imported.engine import (
    LARGEST_SINGLE,
    Engine,
    Link,
    check_tree,
    damaged,
    several_outputs,
    unsupported,
)
from fairness.scorers.imported.forest import Forest
from fairness.scorers.imported.inputs import Columns, Opened, unnamed_categories

if TYPE_CHECKING:
    from xgboost import Booster

_LINKS: dict[Link, str] = {
    "logistic": r"(binary|reg):logistic",
    "exp": r"count:poisson|reg:(gamma|tweedie)|survival:(cox|aft)",
    "identity": r"binary:logitraw|rank:\w+|reg:(linear|\w+error)",
}
_LARGEST_CODE = 2**24
_PROBE_ROWS = 200


@dataclass(frozen=True)
class XGBoost(Engine):
    format = "xgboost"
    label = "XGBoost"
    packages: ClassVar[dict[str, str]] = {"xgboost": "xgboost-cpu"}

    content: bytes
    arrays: Plain  # of the `Forest`

    @cached_property
    def _forest(self) -> Forest:
        return Forest(**self.arrays)

    @cached_property
    def _booster(self) -> "Booster":
        return _load(self.content)

    def margins(self, table: Floats) -> Floats:
        return self._forest.margins(table)

    def contributions(self, table: Floats) -> Floats:
        return _predict(self._booster, table, pred_contribs=True)[:, :-1]


def read(content: bytes, columns: Columns) -> Opened:
    XGBoost.require_packages()
    try:
        return _read(content, columns)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # XGBoost's own messages are stack traces.
        plain = type(error) is ValueError
        raise damaged("XGBoost", error if plain else "it cannot be read to its end") from None


def _read(content: bytes, columns: Columns) -> Opened:
    if re.match(rb'\s*\{\s*"', content):
        _check(json.loads(content)["learner"])  # before the native parser, where that is possible
    booster = _load(content.lstrip())
    learner = json.loads(booster.save_raw("json"))["learner"]
    link, forest = _check(learner)
    names = columns.match(learner["feature_names"] or None, booster.num_features())
    stored = {
        name: _category_names(name, encoded, columns)
        for name, encoded in zip(names, forest.get("cats", {}).get("enc", ()), strict=False)
        if encoded["values"] and name not in columns.categories
    }
    kinds = zip(names, learner["feature_types"], strict=False)
    inputs, doubts = columns.for_trees(names, stored, [name for name, kind in kinds if kind == "c"])

    rounds = booster.num_boosted_rounds()
    best = int(learner["attributes"].get("best_iteration", rounds - 1)) + 1
    if best < rounds and "scikit_learn" in learner["attributes"]:
        booster = booster[:best]  # as the estimator that saved it predicts
    elif best < rounds:
        doubts["stopped_early"] = (
            f"Training did best at round {best:,}, and all {rounds:,} rounds are used, as a "
            f"Booster uses them. For the best alone, save booster[:{best}]."
        )
    return Opened(_engine(booster, link), inputs, doubts)


def _check(learner: Plain) -> tuple[Link, Plain]:
    shape, objective = learner["learner_model_param"], learner["objective"]["name"]
    if (outputs := max(int(shape["num_class"]), int(shape.get("num_target", 1)))) > 1:
        raise several_outputs(outputs)
    link = next((link for link, own in _LINKS.items() if re.fullmatch(own, objective)), None)
    if link is None:
        raise unsupported(f"The objective {quote(objective)} gives no score to cut.")
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise unsupported("Only XGBoost's trees can be imported, and this is 'gblinear'.")
    forest = booster.get("gbtree", booster)["model"]
    count = len(forest["trees"])
    if not count or forest["tree_info"] != [0] * count:
        raise ValueError("its list of trees is not whole")
    if [tree["id"] for tree in forest["trees"]] != list(range(count)):
        raise ValueError("its trees are misnumbered")
    if len(booster.get("weight_drop", forest["trees"])) != count:
        raise ValueError("its trees do not each have a weight")
    for tree in forest["trees"]:
        _check_nodes(tree, int(shape["num_feature"]))
    return link, forest


def _check_nodes(tree: Plain, width: int) -> None:
    pairs = list(zip(tree["left_children"], tree["right_children"], strict=True))
    # The predictor takes the right child to follow the left.
    splits = {
        node: pair
        for node, pair in enumerate(pairs)
        if pair[1] == pair[0] + 1 > 0 and 0 <= tree["split_indices"][node] < width
    }
    check_tree(splits, {node for node, pair in enumerate(pairs) if pair == (-1, -1)})
    codes, sizes = tree.get("categories", []), tree.get("categories_sizes", [])
    by_category = {node for node, kind in enumerate(tree.get("split_type", ())) if kind}
    if not (
        int(tree["tree_param"]["size_leaf_vector"]) <= 1
        and all(0 <= parent < len(pairs) for parent in tree["parents"][1:])
        and np.isfinite(tree["split_conditions"])[[*{*range(len(pairs))} - by_category]].all()
        and by_category & splits.keys() <= {*tree.get("categories_nodes", ())} <= by_category
        and [*tree.get("categories_segments", ()), len(codes)] == [0, *accumulate(sizes)]
        and all(0 <= code < _LARGEST_CODE for code in codes)
    ):
        raise ValueError("a tree's nodes do not agree")


def _category_names(column: str, encoded: dict[str, Any], columns: Columns) -> list[str]:
    if "offsets" not in encoded:
        return [str(value) for value in encoded["values"]]
    text, offsets = bytes(byte % 256 for byte in encoded["values"]), encoded["offsets"]
    if text.isascii():
        return [text[start:end].decode() for start, end in pairwise(offsets)]
    # XGBoost 3.1 and 3.2 count characters and keep that many bytes, which cuts the names short.
    # The dataset's own values are taken if they would have been written just so.
    values = sorted(columns.values(column))
    lengths = ([len(each) for each in values], [len(each.encode()) for each in values])
    if "".join(values).encode().startswith(text) and np.diff(offsets).tolist() in lengths:
        return values
    raise unnamed_categories([column])


def _engine(booster: "Booster", link: Link) -> XGBoost:
    model, width = json.loads(booster.save_raw("json")), booster.num_features()
    ensemble = model["learner"]["gradient_booster"]
    stored = ensemble.get("gbtree", ensemble)["model"]
    trees = stored["trees"]
    # With every leaf at 0, what remains is the base margin as XGBoost rounds it.
    stored["trees"] = [t | {"split_conditions": [0.0] * len(t["parents"])} for t in trees]
    base = _predict(_load(json.dumps(model).encode()), np.zeros((1, width)), output_margin=True)
    weights = ensemble.get("weight_drop", [1.0] * len(trees))
    forest = Forest.of(trees, weights, base=base.item(), width=width)

    # Rows of the trees' own thresholds, of codes and of gaps, which meet every kind of split.
    random, numbers = np.random.default_rng(0), np.isfinite(forest.thresholds)
    table = np.empty((_PROBE_ROWS, width))
    for i in range(width):
        own = forest.thresholds[numbers & (forest.columns % width == i)]
        table[:, i] = random.choice([np.nan, *own, *range(int(forest.most_codes[i]))], _PROBE_ROWS)
    if not np.allclose(
        forest.margins(table), _predict(booster, table, output_margin=True), 1e-5, 1e-5
    ):
        raise unsupported("Evenhand cannot reproduce this model's outputs. Import it as ONNX.")
    return XGBoost(link, True, bytes(booster.save_raw("ubj")), vars(forest))


def _load(content: bytes) -> "Booster":
    from xgboost import Booster

    booster = Booster(model_file=bytearray(content))
    booster.set_param({"nthread": 1})
    return booster


def _predict(booster: "Booster", table: Floats, **wanted: Any) -> Floats:
    from xgboost import DMatrix

    rows = DMatrix(table.clip(-LARGEST_SINGLE, LARGEST_SINGLE).astype(np.float32), nthread=1)
    return np.asarray(booster.predict(rows, validate_features=False, **wanted), dtype=float)
