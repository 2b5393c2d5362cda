"""Whether a board is archived."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("boards", sa.Column("archived", sa.Boolean, nullable=False, server_default=sa.false()))
