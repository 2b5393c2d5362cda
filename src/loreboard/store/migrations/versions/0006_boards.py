"""Boards, their cards' definitions and their last values."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    boards = op.create_table(
        "boards",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("seq", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(boards, [{"id": "default", "label": "Default", "seq": 0}])
    op.create_table(
        "cards",
        *_card_key(),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("seq", "place", "revision", "run", "retriggered")
        ),
        sa.Column("removed", sa.Boolean, nullable=False),
    )
    op.create_index("cards_by_seq", "cards", ["board", "seq"])
    op.create_table(
        "card_versions",
        *_card_key(),
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("person", sa.Text),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("author", "via", "action")),
        sa.Column("definition", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "card_states",
        *_card_key(),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
    op.create_index("card_states_by_seq", "card_states", ["board", "seq"])


def _card_key() -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("board", "card_id")]
