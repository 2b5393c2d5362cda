"""Reads of nodes, counted by the hour."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "activity",
        sa.Column("node_id", sa.Text, primary_key=True),
        sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("person", sa.Text, primary_key=True),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("flush", sa.BigInteger, nullable=False),
    )
    op.create_index("activity_by_flush", "activity", ["flush"])
    op.create_index("activity_by_hour", "activity", ["hour"])
