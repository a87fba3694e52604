"""Decisions that were made on earlier days."""

from datetime import timedelta

import polars as pl

from service.decisions.entries import EntryMaker, Occasion, append
from service.kit.ids import now
from service.models.catalog import open_version


def midnight(days_ago):
    return now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days_ago)


def log_at(store, name, moment, applicants, *, version=None, source="predict"):
    """Log decisions as of an earlier moment, and return each one's group and decision."""
    card, model = open_version(store, name, version)
    maker = EntryMaker(name, card.version, model)
    occasion = Occasion("test", moment, source, None)
    decisions, entries = maker.decide(maker.read(applicants.to_dicts()), occasion)
    with store.database.writing() as session:
        append(session.connection(), entries)
    return applicants.with_columns(
        favorable=pl.Series([decision.favorable for decision in decisions]),
        score_bin=pl.Series([decision.score_bin for decision in decisions]),
    )


def poorer_women(applicants):
    income = pl.col("income")
    return applicants.with_columns(
        income=pl.when(pl.col("sex") == "Female").then(income // 2).otherwise(income)
    )
