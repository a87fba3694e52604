"""An audit's files to review."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "audit_pairs",
        sa.Column("audit_id", sa.Text(), sa.ForeignKey("audits.id"), primary_key=True),
        sa.Column("place", sa.BigInteger(), primary_key=True),
        sa.Column("model", sa.Text()),
        sa.Column("declined_id", sa.Text(), nullable=False, index=True),
        sa.Column("approved_id", sa.Text(), nullable=False, index=True),
        sa.Column("pair", sa.JSON(none_as_null=True), nullable=False),
    )
