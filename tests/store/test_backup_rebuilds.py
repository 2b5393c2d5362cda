import random
import shutil
import time

import pytest

from loreboard.runtime.core import Core
from loreboard.search import Index
from loreboard.settings import Settings
from loreboard.store.files import snapshot
from loreboard.store.git.mirror import MAX_SET_ASIDE
from tests.support import edit, exported_and_mirrored, git, node, put
from tests.support.servers import ThreadServer

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A stopped server, whose mirror has several packs and a version that only its past holds."""
    with ThreadServer(tmp_path_factory.mktemp("sound")) as server:
        server.old_blob = put(server, node("dec-a", title="Zeppelin"))[0]["revision"]
        for old, new in (("Zeppelin", "Gondola"), ("Gondola", "Blimp")):
            server.request("GET", "/v1/export")
            edit(server, "dec-a", old, new)
        server.head = server.request("GET", "/v1/export").headers["x-substrate-head"]
    return server


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def rewrite(pattern, change):
    def damage(mirror, _):
        file = min(mirror.glob(pattern), key=lambda one: one.stat().st_mtime_ns)
        file.chmod(0o600)
        file.write_bytes(change(file.read_bytes()))

    return damage


def lose(name):
    def damage(mirror, sound):
        sha = git(mirror, "rev-parse", name or sound.old_blob).decode().strip()
        packs = [pack.read_bytes() for pack in mirror.glob("objects/pack/*.pack")]
        shutil.rmtree(mirror / "objects" / "pack")
        for pack in packs:
            git(mirror, "unpack-objects", stdin=pack)
        (mirror / "objects" / sha[:2] / sha[2:]).unlink()

    return damage


DAMAGE = {
    "deleted": lambda mirror, _: shutil.rmtree(mirror),
    "truncated pack": rewrite("objects/pack/*.pack", lambda content: content[:-30]),
    "garbage pack": rewrite("objects/pack/*.pack", lambda _: b"garbage"),
    "flipped pack": rewrite("objects/pack/*.pack", lambda content: flipped(content, len(content) * 6)),
    "flipped pack index": rewrite("objects/pack/*.idx", lambda content: flipped(content, 1040 * 8)),
    "old blob": lose(""),
    "old tree": lose("main~2:nodes"),
    "old root": lose("main~2^{tree}"),
    "old commit": lose("main~2"),
    "garbage ref": rewrite("refs/heads/main", lambda _: b"garbage"),
    "dangling ref": rewrite("refs/heads/main", lambda _: b"1" * 40 + b"\n"),
    "garbage HEAD": rewrite("HEAD", lambda _: b"garbage"),
    "other HEAD": rewrite("HEAD", lambda _: b"ref: refs/heads/mbin\n"),
    "garbage config": rewrite("config", lambda _: b"[[["),
    "list of commits": rewrite("log-commits", lambda content: b"0" * 40 + content[40:]),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_mirror_is_rebuilt_to_the_same_head(sound, home, name):
    shutil.copytree(sound.home, home)
    mirror = home / "graph.git"
    DAMAGE[name](mirror, sound)
    with Core(Settings(home=home)) as core:
        core.mirroring.look()
        core.mirroring.check()
        core.mirroring.flush()
        assert (core.mirroring.error, core.mirroring.state.head) == (None, sound.head)
        assert core.mirroring.mirror.repair(1) == ""
    git(mirror, "fsck", "--strict")
    assert git(mirror, "rev-list", "--reverse", "HEAD").split() == (mirror / "log-commits").read_bytes().split()


def test_a_start_finds_damage_deep_in_the_past(sound, home):
    shutil.copytree(sound.home, home)
    DAMAGE["old blob"](home / "graph.git", sound)
    deadline = time.monotonic() + 60
    with ThreadServer(home, sound.token) as server:
        while not list(home.glob("graph.git/objects/pack/*.idx")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert b"Blimp" in exported_and_mirrored(server)["nodes/dec-a.md"]
    assert not list(home.glob("set-aside-*"))


def test_a_sound_mirror_is_kept_and_those_set_aside_do_not_pile_up(sound, home):
    shutil.copytree(sound.home, home)
    with Core(Settings(home=home)) as core:
        git(home / "graph.git", "gc", "-q")
        assert core.mirroring.mirror.repair(1) == ""
        for _ in range(MAX_SET_ASIDE + 2):
            DAMAGE["garbage HEAD"](home / "graph.git", sound)
            assert core.mirroring.mirror.repair(1)
    assert len(list(home.glob("set-aside-*"))) == MAX_SET_ASIDE


def test_no_flipped_bit_in_a_cache_is_believed(sound, tmp_path):
    def resaved(file):
        """A zip has bits that mean nothing, so an index that still loads must be the same index."""
        if loaded := Index.load(file):
            loaded[0].save(tmp_path / "resaved", loaded[1])
            return (tmp_path / "resaved").read_bytes()
        return None

    file, draw = tmp_path / "flipped", random.Random(1)
    for name, load in (("graph.jsonl", snapshot.load), ("search.index", resaved)):
        content, whole = (sound.home / "cache" / name).read_bytes(), load(sound.home / "cache" / name)
        assert whole
        for bit in draw.sample(range(len(content) * 8), 150):
            file.write_bytes(flipped(content, bit))
            assert load(file) in (None, whole)
