"""Warnings about the training data."""

from collections.abc import Iterator, Mapping

import numpy as np

from fairness.card.results import Proxy
from fairness.core.errors import listing, quote
from fairness.data.encoding import RARE_CODE, Column, Feature
from fairness.data.sample import Sample
from fairness.learners.score import direction
from fairness.methods.options import Options
from fairness.model.task import Merged
from fairness.serving.results import Notice

LEAK_STRENGTH = 0.8
PROXY_STRENGTH, LISTED_PROXY_STRENGTH, LISTED_PROXIES = 0.05, 0.01, 5
_LEFT_OUT = {
    "ignored": "have an ignored outcome",
    "missing_group": "have no group",
    "unknown_group": "are in a group not seen in training",
    "missing_score": "have no score",
}


def strongest_proxies(for_group: Mapping[str, float]) -> list[Proxy]:
    proxies = [Proxy(*item) for item in for_group.items() if item[1] >= LISTED_PROXY_STRENGTH]
    return proxies[:LISTED_PROXIES]


def leaks(for_label: Mapping[str, float]) -> Iterator[Notice]:
    if names := [name for name, strength in for_label.items() if strength >= LEAK_STRENGTH]:
        yield Notice(
            "target_leak",
            f"The outcome can be read almost exactly from {listing(names)}. If that is recorded "
            "after the decision, new applicants will not have it and these figures will not "
            "hold: list it in `exclude`.",
        )


def stand_ins(proxies: list[Proxy]) -> Iterator[Notice]:
    if strong := [proxy for proxy in proxies if proxy.strength >= PROXY_STRENGTH]:
        named = ", ".join(f"{quote(proxy.feature)} ({proxy.strength:.2f})" for proxy in strong)
        yield Notice(
            "proxy_features",
            f"These features stand in most for the sensitive attribute, on a scale of 0 to 1: "
            f"{named}. A rule that reads them is affected by the group even if it never sees it.",
        )


def rows_left_out(left_out: Mapping[str, int]) -> Iterator[Notice]:
    if left_out:
        counts = "; ".join(f"{count:,} {_LEFT_OUT[reason]}" for reason, count in left_out.items())
        yield Notice("rows_left_out", f"Some rows were left out: {counts}.")


def merged_spellings(merged: Merged) -> Iterator[Notice]:
    for column, values in merged.items():
        if values:
            label, spellings = next(iter(values.items()))
            more = f" So were those of {len(values) - 1:,} more values." if len(values) > 1 else ""
            yield Notice(
                "merged_spellings",
                f"In {quote(column)}, the spellings {listing(spellings)} were read as one value, "
                f"{quote(label)}.{more}",
            )


def awkward_features(sample: Sample, options: Options) -> Iterator[Notice]:
    columns = list(zip(sample.matrix.features, sample.matrix.columns, strict=True))
    if names := [f.name for f, own in columns if _is_constant(own) and not _is_pooled(f, own)]:
        message = (
            f"Every row with an outcome is the same in {listing(names)}, so it taught nothing."
        )
        yield Notice("constant_feature", message)
    if names := [each.name for each, column in columns if _is_pooled(each, column)]:
        yield Notice(
            "categories_pooled",
            f"The rarest values of {listing(names)} were pooled into one: those that only one row "
            "has, and any past what `max_categories` allows.",
        )
    if names := [each.name for each, column in columns if _has_outliers(each, column)]:
        yield Notice(
            "outliers",
            f"A few numbers in {listing(names)} lie very far from the rest. Check that they are "
            "not codes for a missing value. Linear learners cap them.",
        )
    if options.score_column is not None and not options.directions and direction(sample) < 0:
        yield Notice(
            "score_reversed",
            f"Lower values of {quote(options.score_column)} go with favorable outcomes, so the "
            "model's scores and thresholds are its negative.",
        )


def _is_constant(column: Column) -> bool:
    return bool(np.isnan(column).all() or (column == column[0]).all())


def _is_pooled(feature: Feature, column: Column) -> bool:
    return not feature.is_number and bool((column == RARE_CODE).any())


def _has_outliers(feature: Feature, column: Column) -> bool:
    return feature.is_number and bool(((column < feature.low) | (column > feature.high)).any())
