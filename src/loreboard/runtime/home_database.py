"""Keeps a home from being opened on another database than its owner thinks."""

import logging

from loreboard.errors import Invalid
from loreboard.paths import POSTGRES_NOTE, SQLITE_FILE
from loreboard.settings import Settings
from loreboard.store.db.postgres_url import described

logger = logging.getLogger(__name__)


def check(settings: Settings) -> None:
    """Check the database before opening. A forgotten URL must not start an empty graph in a replica's home."""
    sqlite, note = settings.home / SQLITE_FILE, settings.home / POSTGRES_NOTE
    if isinstance(url := settings.database, str):
        if sqlite.exists():
            moving = "`loreboard backup` and `restore` move its data"
            logger.warning("Using %s. %s is left unused; %s", described(url), sqlite, moving)
    elif note.exists():
        last = note.read_text(encoding="utf-8").strip()
        if not sqlite.exists():
            raise Invalid(f"this home uses {last}: set LOREBOARD_DATABASE_URL, or delete {note} to start on SQLite")
        logger.warning("Using %s, not %s: LOREBOARD_DATABASE_URL is not set. Delete %s if so meant", sqlite, last, note)


def remember(settings: Settings) -> None:
    if isinstance(url := settings.database, str):
        note, text = settings.home / POSTGRES_NOTE, f"{described(url)}\n"
        if not note.exists() or note.read_text(encoding="utf-8") != text:
            note.write_text(text, encoding="utf-8")
