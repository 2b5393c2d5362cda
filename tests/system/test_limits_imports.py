"""A small archive that would unpack to a great deal is refused by a process that has no room for it."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tarfile
from functools import partial
from random import Random

import pytest

from loreboard import limits
from tests.support import node
from tests.support.terminal import Terminal

MIB = 1024 * 1024
PACKERS = {"gz": partial(gzip.compress, compresslevel=1), "xz": partial(lzma.compress, preset=0), "bz2": bz2.compress}
_READ = """
import pathlib, resource, sys
from loreboard.errors import LoreError
from loreboard.store.files.node_files import read_source
resource.setrlimit(resource.RLIMIT_DATA, (150 << 20, 150 << 20))
for path in sys.argv[1:]:
    try:
        print(len(read_source(pathlib.Path(path))))
    except LoreError as error:
        print(error)
"""


def header(size=0, kind=tarfile.REGTYPE, form=tarfile.GNU_FORMAT, **pax):
    info = tarfile.TarInfo("nodes/dec-a.md")
    info.size, info.type, info.pax_headers = size, kind, pax
    return info.tobuf(form)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_bomb_is_refused_without_being_held(tmp_path, suffix):
    pack = PACKERS[suffix]
    # Each of these formats reads streams that follow one another as one.
    zeros = pack(bytes(MIB))
    sparse = {"GNU.sparse.major": "1", "GNU.sparse.minor": "0"}
    archives = [
        (pack(header(MIB) + bytes(MIB)) * 170 + pack(header(limits.IMPORT_TOTAL_BYTES)), "an import takes at most"),
        (pack(header(900 * MIB, tarfile.XHDTYPE)) + zeros * 900, "extended header"),
        (pack(header(900 * MIB, tarfile.GNUTYPE_LONGNAME)) + zeros * 900, "extended header"),
        (pack(tarfile.TarInfo.create_pax_global_header({f"k{n}": "" for n in range(99)}) + header()), "global"),
        (pack(header(0, tarfile.XHDTYPE) * 5000), "complete tarball"),
        (pack(header(0, tarfile.GNUTYPE_SPARSE)), "sparse"),
        (pack(header(MIB, form=tarfile.PAX_FORMAT, **sparse) + b"999999999\n") + zeros * 900, "sparse"),
        (pack(header() + header(-512)), "complete tarball"),
        (pack(header(MIB)) + zeros[:20] + b"damaged" * 99, "complete tarball"),
        (pack(header(form=tarfile.PAX_FORMAT, comment="fine") + bytes(1024)), "1"),
    ]
    paths = [tmp_path / f"{number}.tar.{suffix}" for number in range(len(archives))]
    for path, (content, _) in zip(paths, archives, strict=True):
        path.write_bytes(content)
    done = subprocess.run([sys.executable, "-c", _READ, *paths], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    for line, (_, cause) in zip(done.stdout.splitlines(), archives, strict=True):
        assert cause in line


def test_a_file_with_a_huge_id_is_one_broken_file_on_postgresql_too(postgres, tmp_path):
    # Random, because PostgreSQL compresses a key before it measures it.
    huge, terminal = f"dec-{Random(1).randbytes(4000).hex()}", Terminal(tmp_path)
    with tarfile.open(path := tmp_path / "graph.tar", "w") as archive:
        for node_id in (huge, "dec-small"):
            info, content = tarfile.TarInfo(f"nodes/{node_id}.md"), node(node_id).encode()
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    report = terminal.json("import", path, status=1, LOREBOARD_DATABASE_URL=postgres.migrated_database())
    assert {one["origin"]: one["cause"] or one["outcome"] for one in report["results"]} == {
        "dec-small.md": "created",
        f"{huge}.md": "id is 8004 characters; the limit is 200",
    }
