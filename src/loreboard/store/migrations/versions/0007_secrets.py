"""Secrets that sources use by name."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "source_secrets",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("methods", sa.Text, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
    )
