"""Each key's owner."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("owner", sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE api_keys SET owner = name")
