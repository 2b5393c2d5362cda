import pytest
from hypothesis import given
from hypothesis import strategies as st

from loreboard.model.code_paths import anchor, matches, with_folders


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("billing", "billing/fares.py", "billings/fares.py"),
        ("*.sql", "db/migrations/1.sql", "db/sql"),
        ("src/*.py", "src/a.py", "lib/src/a.py"),
        ("src/**/test_?.py", "src/test_a.py", "src/x/test_ab.py"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("packages/*/src", "packages/a/src/deep/b.ts", "packages/a/b/src"),
    ],
)
def test_a_pattern_covers_what_it_names_and_all_below(pattern, inside, outside):
    assert (matches(pattern, inside), matches(pattern, outside)) == (True, False)


def paths(*parts):
    return st.lists(st.sampled_from(parts), min_size=1, max_size=4).map("/".join)


@given(paths("a", "b", "*", "**", "a*", "?"), paths("a", "b", "ab"))
def test_every_match_lies_below_its_patterns_anchor(pattern, path):
    assert not matches(pattern, path) or anchor(pattern) in with_folders(path)
