"""Labelled and read-only tokens, and the tokens made from them."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("label", sa.Text, nullable=False, server_default=""))
    op.add_column("tokens", sa.Column("read_only", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("tokens", sa.Column("last_used", sa.BigInteger))
    op.create_table(
        "derived_tokens",
        sa.Column("hash", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("parent", "kind", "family", "audience")),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("expires", sa.BigInteger, nullable=False),
        sa.Column("spent", sa.BigInteger),
    )
    for name, column in (("parent", "parent"), ("family", "family"), ("expiry", "expires")):
        op.create_index(f"derived_by_{name}", "derived_tokens", [column])
