"""A record of each erasure."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "erasures",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("datasets", sa.Boolean(), nullable=False),
        sa.Column("until", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text()),
        sa.Column("applicant_id", sa.Text()),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("finished_at", sa.DateTime()),
        sa.Column("flushed", sa.Boolean(), nullable=False),
    )
