"""A small run of `make faults`, and proof that its checker can fail."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks.faults import __main__ as script
from benchmarks.faults.ledger import ACKNOWLEDGED, REFUSED, Hold, Write
from benchmarks.faults.trial import Trial

pytestmark = [
    pytest.mark.slow,
    pytest.mark.sqlite_only,
    pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc"),
]

SMALL = "--kills 3 --rounds 1 --clients 3 --nodes 10 --hung 3 --hang-seconds 2 --no-mount".split()
OPTIONS = script.parse([*SMALL, "--only", "kills"])


def test_no_promise_is_broken_by_kills_a_full_disk_dead_workers_or_hangs(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in ("kills", "disk", "workers", "hangs")}
    with ThreadPoolExecutor() as pool:
        running = {name: pool.submit(script.SCENARIOS[name], folder, OPTIONS) for name, folder in folders.items()}
    for name, done in running.items():
        trial = done.result()
        assert trial.violations == [], name
        assert trial.faults.total() >= 1
        assert trial.ledger.outcomes()[ACKNOWLEDGED]


@pytest.mark.usefixtures("postgres")
def test_no_promise_is_broken_by_killed_replicas_or_a_restarted_postgresql(capsys):
    assert script.main([*SMALL, "--only", "replicas"]) == 0, capsys.readouterr().out
    assert "1 kills of the leader" in capsys.readouterr().out


def test_the_checker_finds_what_is_wrong_in_a_ledger_or_a_home(tmp_path, monkeypatch, capsys):
    with Trial(tmp_path, OPTIONS) as trial:
        [server], person, ledger = trial.replicas, trial.people[0], trial.ledger
        person.create("zqan1x")
        person.chat("zqan2x")
        person.chat("zqan3x")
        person.attach("zqan4x")
        person.patch("zqan5x")
        assert trial.check().violations == []

        person.patch("zqan5x")
        ledger.writes.pop()
        ledger.writes[0] = replace(ledger.writes[0], outcome=REFUSED)
        ledger.writes.append(Write("update", "zqan6x", ACKNOWLEDGED))
        ledger.holds += [Hold("task-a", "ann", 1, 3), Hold("task-a", "bo", 2, 4), Hold("task-a", "cy", 5, 6)]
        with closing(sqlite3.connect(server.home / "loreboard.db")) as database, database:
            database.execute("DELETE FROM chat_messages WHERE rowid = (SELECT max(rowid) FROM chat_messages)")
        (server.home / "graph.git" / "refs" / "heads" / "stray").write_text("1" * 40)
        found = trial.check().violations
    assert found[-1].startswith("mirror: git fsck")
    assert found[:-1] == [
        "two holders: ann and bo both held task-a",
        "phantom: create zqan1x was refused, but is stored",
        "lost: chat zqan3x",
        "doubled: patch zqan5x is stored 2 times",
        "lost: update zqan6x",
    ]

    monkeypatch.setitem(script.SCENARIOS, "kills", lambda *_: trial)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert script.main(["--only", "kills"]) == 1
    assert "lost: chat zqan3x" in capsys.readouterr().out
