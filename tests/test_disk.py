import errno
import fcntl
import os
import stat
import sys

import pytest

from loreboard import disk
from loreboard.disk import atomic_write


def test_a_write_that_fails_leaves_the_old_file_and_no_scratch(tmp_path):
    def write_half():
        with atomic_write(path, fsync=None) as file:
            file.write(b"half")
            raise OSError("full")

    path = tmp_path / "kept"
    path.write_bytes(b"old")
    with pytest.raises(OSError, match="full"):
        write_half()
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.parametrize(("fsync", "folders"), [(None, []), ("file", [False]), ("file and folder", [False, True])])
def test_a_write_has_the_durability_and_mode_that_were_asked_for(tmp_path, monkeypatch, fsync, folders):
    def note(file):
        synced.append(stat.S_ISDIR(os.fstat(file).st_mode))

    path, synced = tmp_path / "new", []
    monkeypatch.setattr(disk, "flush_to_disk", note)
    with atomic_write(path, fsync=fsync, mode=0o660) as file:
        file.write(b"new")
    assert (synced, path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (folders, b"new", 0o660)


@pytest.mark.parametrize(
    ("platform", "refusal", "expected"),
    [
        ("linux", None, ["fsync"]),
        ("darwin", None, ["full"]),
        ("darwin", errno.ENOTSUP, ["full", "fsync"]),
        ("darwin", errno.EIO, ["full", "failed"]),
    ],
)
def test_a_flush_is_the_strongest_that_the_disk_offers(tmp_path, monkeypatch, platform, refusal, expected):
    def control(descriptor, command):
        calls.append(command)
        if refusal:
            raise OSError(refusal, os.strerror(refusal))

    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
        patch.setattr(fcntl, "fcntl", control)
        patch.setattr(os, "fsync", lambda _: calls.append("fsync"))
        try:
            with atomic_write(tmp_path / "new", fsync="file") as file:
                file.write(b"new")
        except OSError:
            calls.append("failed")
    assert calls == expected
