"""The other names that a provider has given a person."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("people", sa.Column("aliases", sa.JSON(none_as_null=True)))
