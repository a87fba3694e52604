"""A decision keeps the number that an imported model gave."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("output", sa.Double(), nullable=True))
