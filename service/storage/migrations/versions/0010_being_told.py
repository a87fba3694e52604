"""Webhook messages, the monitor's latest alerts, and schedules."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    json = sa.JSON(none_as_null=True)
    op.create_table(
        "messages",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", json, nullable=False),
        sa.Column("tries", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "alert_counts",
        sa.Column("model", sa.Text(), primary_key=True),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("checked_at", sa.DateTime(), nullable=False),
        sa.Column("counts", json, nullable=False),
        sa.Column("told", json, nullable=False),
    )
    op.create_table(
        "schedules",
        sa.Column("model", sa.Text(), primary_key=True),
        sa.Column("period", sa.Text(), nullable=False),
        sa.Column("audit", json, nullable=False),
        sa.Column("next_start", sa.DateTime(), nullable=False),
        sa.Column("next_end", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "scheduled_periods",
        sa.Column("model", sa.Text(), primary_key=True),
        sa.Column("since", sa.DateTime(), primary_key=True),
        sa.Column("until", sa.DateTime(), primary_key=True),
        sa.Column("job_id", sa.Text(), index=True),
    )
