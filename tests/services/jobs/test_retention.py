import time

import pytest
from sqlalchemy import func, inspect, select

from loreboard.model.dates import timestamp
from loreboard.model.lease import Lease
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, Rank
from loreboard.services.auth import access, identity
from loreboard.services.jobs.retention import Retention
from loreboard.services.jobs.scheduler import serving
from loreboard.settings import Settings
from loreboard.store import activity, attachments, boards, leases, oauth, tokens
from loreboard.store.retention import BATCH_ROWS, DAY
from loreboard.store.tables import metadata
from tests.support import ROOT
from tests.support.monitoring import eventually

START = int(time.time())


@pytest.fixture(params=["sqlite", "postgres"])
def core(request, home):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with Core(Settings(home=home, database_url=url), clock=lambda: START) as opened:
        yield opened


def fill(core):
    parent = access.hash_of(identity.enrol(core, "person-ada", admin=True).token)
    with core.database.writing() as connection:
        reads = {activity.Key(f"dec-{n}", START // 3600, ""): 1 for n in range(2 * BATCH_ROWS + 1)}
        activity.add(connection, reads, 1, keep_from=0)
        for name, expires in [("z-revoked", None), ("z-expired", START + DAY)]:
            tokens.add(connection, tokens.Token(name, "person-ada", START, expires))
        tokens.revoke(connection, "z-revoked", START)
        oauth.add_client(connection, oauth.Client("client", "Notes", []), "", START)
        oauth.add_code(connection, oauth.Code("code", "client", "", "", parent, False, START + 600), START)
        oauth.add_device(connection, oauth.Device("device", "user", "client", "", START + 900, 5), 0)
        oauth.add_grant(connection, "family", "client", parent, START)
        grant = {"parent": parent, "family": "family", "audience": "", "read_only": False}
        access.issue(core, connection, "refresh", seconds=30 * DAY, **grant)
        leases.replace(connection, "task-a", Lease("task-a", "person-ada", "", False, 0, (START + 600) * 1000))
        for card_id, removed in [("kept", False), ("removed", True)]:
            boards.set_card(connection, "board", 1, boards.CardRow(card_id, 0, 1, 0, 0, removed))
            boards.save_states(connection, "board", 1, [(card_id, b"{}")])
        for name in ("finished", "abandoned"):
            attachments.add_part(connection, f"{timestamp(START, 'microseconds')} {name}", 0, memoryview(b"x"))
        finished = attachments.Attachment("removed", "a.txt", f"{timestamp(START, 'microseconds')} finished", 1)
        attachments.add(connection, "board", finished)


def sizes(core):
    with core.database.reading() as connection:
        return {name: connection.scalar(select(func.count()).select_from(one)) for name, one in metadata.tables.items()}


def swept(core, days):
    """Move the clock to this day, and return how many rows each table then loses."""
    core.clock = lambda: START + days * DAY
    core.part(Leadership).poll()
    before = sizes(core)
    core.part(Retention).sweep()
    return {name: before[name] - size for name, size in sizes(core).items() if size != before[name]}


def test_the_leader_deletes_each_kind_of_row_when_its_time_is_up_and_nothing_else(core):
    fill(core)
    assert swept(core, 1000) == {}
    core.part(Leadership).campaign(Rank.SERVER)
    assert swept(core, 0) == {"card_states": 1}
    assert swept(core, 0.5) == {"oauth_codes": 1, "oauth_devices": 1, "task_leases": 1}
    assert swept(core, 13.9) == {"attachment_parts": 1}
    assert swept(core, 15) == {"activity": 2 * BATCH_ROWS + 1}
    assert swept(core, 89) == {"derived_tokens": 1, "oauth_grants": 1}
    assert swept(core, 92) == {"tokens": 2}
    assert swept(core, 10_000) == {}

    # With no token left, the next start would print a new admin's.
    with core.database.writing() as connection:
        tokens.revoke(connection, tokens.unrevoked(connection)[0].hash, START)
    assert swept(core, 10_000) == {}
    assert identity.first_admin(core) is None


def test_a_server_sweeps_unasked(home, monkeypatch):
    monkeypatch.setattr("loreboard.services.jobs.retention.EVERY_SECONDS", 0.05)
    with Core(Settings(home=home), clock=lambda: START) as core:
        fill(core)
        assert sizes(core)["activity"]
        core.clock = lambda: START + 15 * DAY
        with serving(core):
            eventually(lambda: not sizes(core)["activity"])


def test_every_process_deletes_its_own_old_scratch_files(home):
    with Core(Settings(home=home)) as core:
        (home / "cache").mkdir(exist_ok=True)
        files = [home / "cache" / name for name in ("graph.12.tmp", ".index.npz-x1", "notes.txt")]
        for file in files:
            file.touch()
        swept(core, 0.5)
        assert all(file.exists() for file in files)
        swept(core, 2)
        assert [file.name for file in files if file.exists()] == ["notes.txt"]


def test_the_manual_says_how_long_every_table_is_kept(home):
    page = (ROOT / "docs/operating/deploying.md").read_text(encoding="utf-8")
    with Core(Settings(home=home)) as core, core.database.reading() as connection:
        names = set(inspect(connection).get_table_names()) - {"alembic_version"}
    assert sorted(name for name in names if f"`{name}`" not in page) == []
