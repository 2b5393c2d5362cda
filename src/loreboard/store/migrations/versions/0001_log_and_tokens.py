"""The change log and tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "entries",
        sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("person", sa.Text),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "email", "via", "message")),
        sa.Column("source", sa.Text),
    )
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("seq", sa.Integer, sa.ForeignKey("entries.seq"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("node_id", "revision")),
        sa.Column("fault", sa.Text),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_index("changes_by_seq", "changes", ["seq"])
    op.create_index("changes_by_node", "changes", ["node_id", "id"])
    op.create_table(
        "tokens",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.BigInteger) for name in ("expires", "revoked")),
    )
