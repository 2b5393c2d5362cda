"""Cards' chats and files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table("chats", *_card_key(), *_required(sa.BigInteger, "seq", "total_messages", "total_bytes"))
    op.create_table(
        "chat_messages",
        *_card_key(),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        *_required(sa.BigInteger, "seq", "start", "size"),
        *_required(sa.Text, "role", "turn"),
        *_required(sa.LargeBinary, "message"),
    )
    op.create_table("chat_claims", *_card_key(), *_required(sa.Text, "run", "turn"), *_required(sa.Float, "until"))
    op.create_table(
        "attachments",
        *_card_key(),
        sa.Column("stored_name", sa.Text, primary_key=True),
        *_required(sa.Text, "blob"),
        *_required(sa.BigInteger, "size"),
    )
    op.create_table(
        "attachment_parts",
        sa.Column("blob", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.LargeBinary, "content"),
    )
    op.create_table("attachment_serials", *_card_key(), *_required(sa.BigInteger, "serial"))


def _card_key() -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("board", "card_id")]


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]
