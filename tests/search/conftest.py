import re
import tarfile
from pathlib import Path

import pytest

from loreboard.search import Document

ROOT = Path(__file__).parents[2]


def document(text):
    header, body = text.split("\n---", 1)
    fields = dict(re.findall(r"^(\w+): (.*)$", header, re.MULTILINE))
    return Document(fields["id"], fields["title"], fields["summary"], body, fields["project"])


@pytest.fixture(scope="session")
def team():
    paths = sorted((ROOT / "benchmarks/data/team/nodes").glob("*.md"))
    return [document(path.read_text(encoding="utf-8")) for path in paths]


@pytest.fixture(scope="session")
def peps():
    path = ROOT.parent / "shared/data/peps/nodes.tar.gz"
    if not path.exists():
        pytest.skip("the PEP data set is not beside this checkout")
    with tarfile.open(path) as archive:
        return [document(archive.extractfile(member).read().decode()) for member in archive if member.isfile()]
