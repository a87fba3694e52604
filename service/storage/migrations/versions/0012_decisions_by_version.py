"""An index for one version's decisions."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_index("ix_decisions_version", "decisions", ["version", "model", "id"])
