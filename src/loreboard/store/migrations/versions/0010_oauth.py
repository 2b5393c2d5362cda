"""OAuth clients, codes, grants and device sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "oauth_clients",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "address")),
        sa.Column("redirect_uris", sa.JSON, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("used", sa.Boolean, nullable=False),
    )
    op.create_table(
        "oauth_codes",
        sa.Column("hash", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in "client redirect_uri challenge parent family".split()),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
    op.create_table(
        "oauth_grants",
        sa.Column("family", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("client", "parent")),
        sa.Column("renewed", sa.Double, nullable=False),
    )
    op.create_index("oauth_grants_by_parent", "oauth_grants", ["parent"])
    op.create_table(
        "oauth_devices",
        sa.Column("hash", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("user_hash", "client", "address", "parent")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("expires", "polled")),
        sa.Column("pause", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("read_only", "denied")),
    )
    op.create_index("oauth_devices_by_user_code", "oauth_devices", ["user_hash"], unique=True)
