"""Who made, approved and promoted each version, and its backtests."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _about_a_version() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False, index=True),
        sa.Column("version", sa.BigInteger(), nullable=False),
    ]


def upgrade() -> None:
    for table in ("jobs", "model_versions"):
        op.add_column(table, sa.Column("maker_id", sa.Text()))
        op.add_column(table, sa.Column("maker_owner", sa.Text()))
    op.add_column("jobs", sa.Column("waits_for", sa.Text()))
    result = sa.Column("result", sa.JSON(none_as_null=True), nullable=False)
    op.create_table("backtests", *_about_a_version(), result)
    events = op.create_table(
        "version_events",
        *_about_a_version(),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("principal_id", sa.Text()),
        sa.Column("owner", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("replaced", sa.BigInteger()),
    )
    op.bulk_insert(events, _earlier_promotions())


def _earlier_promotions() -> list[dict[str, Any]]:
    query = sa.text(
        "SELECT id, created_at, created_by, action, subject FROM activity "
        "WHERE action IN ('model.promoted', 'model.deleted') ORDER BY id"
    ).columns(created_at=sa.DateTime())
    live: dict[str, int] = {}
    promotions = []
    for row in op.get_bind().execute(query).mappings():
        model, _, version = row["subject"].partition(", version ")
        replaced = live.pop(model, None)
        if version:
            live[model] = int(version)
            own = {name: row[name] for name in ("id", "created_at", "created_by")}
            what = {"model": model, "version": live[model], "replaced": replaced}
            promotions.append(own | what | {"action": "promoted"})
    return promotions
