"""People who have signed on, and the console's sessions."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False, unique=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("owner", "issuer", "subject")),
        sa.Column("revoked_at", sa.DateTime()),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("caller_id", sa.Text(), nullable=False),
        sa.Column("groups", sa.JSON(none_as_null=True)),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
