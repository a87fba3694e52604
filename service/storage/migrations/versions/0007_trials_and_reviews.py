"""Trials, voiding, declines, reviews, the wording of notices, and files of outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for name in ("trial", "declined", "review", "final"):
        op.add_column("decisions", sa.Column(name, sa.Boolean(), nullable=True))
    for name in ("voided", "final_decision", "reviews"):
        op.add_column("decisions", sa.Column(name, sa.Text(), nullable=True))
    waits = sa.text("review IS NOT NULL AND reviews IS NULL AND trial IS NULL AND voided IS NULL")
    op.create_index(
        "ix_decisions_awaiting_review",
        "decisions",
        ["id"],
        sqlite_where=waits,
        postgresql_where=waits,
    )
    for name in ("reviewed", "to_favorable", "to_unfavorable"):
        column = sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")
        op.add_column("decision_counts", column)
    op.add_column("models", sa.Column("review_share", sa.Double(), nullable=True))
    _create("wordings", "wording")
    _create("outcome_files", "result", "unmatched")


def _create(table: str, *documents: str) -> None:
    op.create_table(
        table,
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        *(sa.Column(name, sa.JSON(none_as_null=True), nullable=False) for name in documents),
    )
