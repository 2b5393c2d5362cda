"""Where the home and its database are, and what child programs inherit. Hooks use this in place of the settings."""

import os
import sys
from pathlib import Path

SQLITE_FILE = "loreboard.db"
# Beside that file, for its copies from before upgrades.
BACKUPS_FOLDER = "backups"
# In a home that has been opened on PostgreSQL, it says which database that was.
POSTGRES_NOTE = "database.txt"


def default_home() -> Path:
    if named := os.environ.get("LOREBOARD_HOME"):
        return Path(named).expanduser().absolute()
    # As `platformdirs` has it, which takes a quarter of a hook's time to import.
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return (data if data.is_absolute() else Path.home() / usual) / "loreboard"


def database_url() -> str:
    return os.environ.get("LOREBOARD_DATABASE_URL", "")


def has_database(home: Path) -> bool:
    """Return whether the home already has a database, so that opening it would not create one."""
    return bool(database_url()) or (home / SQLITE_FILE).exists() or (home / POSTGRES_NOTE).exists()


def child_environment() -> dict[str, str]:
    """Return our environment without database and git credentials, for programs that are not Loreboard."""
    hidden = ("LOREBOARD_DATABASE_URL", "PGPASSWORD", "LOREBOARD_GIT_REMOTE")
    return {name: value for name, value in os.environ.items() if name.upper() not in hidden}


def environment_without_settings() -> dict[str, str]:
    """Return `child_environment` without any LOREBOARD_* variable, such as the token or the model key."""
    return {name: value for name, value in child_environment().items() if not name.upper().startswith("LOREBOARD_")}
