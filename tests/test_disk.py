import os
import stat

import pytest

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
        synced.append(stat.S_ISDIR(os.fstat(file if isinstance(file, int) else file.fileno()).st_mode))

    path, synced = tmp_path / "new", []
    monkeypatch.setattr(os, "fsync", note)
    with atomic_write(path, fsync=fsync, mode=0o660) as file:
        file.write(b"new")
    assert (synced, path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (folders, b"new", 0o660)
