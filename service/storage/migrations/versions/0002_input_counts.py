"""A tally of empty inputs and input warnings, filled from the log."""

import json
from collections import Counter

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KEY = ("model", "hour", "version", "source", "code", "feature")


def upgrade() -> None:
    tally = op.create_table(
        "input_counts",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("hour", sa.DateTime(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("feature", sa.Text(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(*_KEY),
    )
    log = sa.text("SELECT model, created_at, version, source, inputs, explanation FROM decisions")
    query = log.columns(created_at=sa.DateTime).execution_options(yield_per=10_000)
    counts: Counter[tuple[object, ...]] = Counter()
    for entry in op.get_bind().execute(query).mappings():
        hour = entry["created_at"].replace(minute=0, second=0, microsecond=0)
        place = entry["model"], hour, entry["version"], entry["source"]
        inputs = json.loads(entry["inputs"]).items()
        empty = (name for name, value in inputs if value is None or not str(value).strip())
        warnings = json.loads(entry["explanation"] or "{}").get("warnings") or ()
        counts.update((*place, "empty", name) for name in empty)
        counts.update({(*place, each["code"], each.get("feature") or "") for each in warnings})
    op.bulk_insert(tally, [dict(zip(_KEY, key, strict=True), rows=n) for key, n in counts.items()])
