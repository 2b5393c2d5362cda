from random import Random

from loreboard.model.diffs import patch
from tests.support import git

LINES = ["", "same", "--- a/x", "+", " ", "café\r", "\\", "a\x0cb", *map(str, range(200))]


def test_git_applies_every_patch_and_gets_the_new_file(tmp_path):
    draw, patches, wanted = Random(1), [], {}
    git(tmp_path, "init", "-q")
    for number in range(150):
        lines = draw.choices(LINES[: draw.choice([4, 12, 200])], k=draw.choice([1, 8, 60, 1500]))
        before = ("\n".join(["top", *lines]) + draw.choice(["", "\n"])).encode() if number % 10 else None
        for _ in range(draw.randint(1, 5)):
            at = draw.randrange(len(lines) + 1)
            lines[at : at + draw.randrange(3)] = draw.choices(LINES, k=draw.randrange(3))
        name = f"{number}.md"
        wanted[name] = ("\n".join(["top", *lines]) + draw.choice(["", "\n"])).encode()
        if before:
            (tmp_path / name).write_bytes(before)
        patches.append(patch(name, before, wanted[name]))
    git(tmp_path, "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", stdin="".join(patches).encode())
    assert {name: (tmp_path / name).read_bytes() for name in wanted} == wanted


def test_distant_changes_get_a_hunk_each_with_three_lines_of_context():
    before = "".join(f"{number}\n" for number in range(1, 401))
    after = before.replace("\n10\n", "\nten\nand more\n").replace("\n390\n", "\n")
    assert patch("a.md", before.encode(), after.encode()).split("\n")[4:] == [
        *("@@ -7,7 +7,8 @@", " 7", " 8", " 9", "-10", "+ten", "+and more", " 11", " 12", " 13"),
        *("@@ -387,7 +388,6 @@", " 387", " 388", " 389", "-390", " 391", " 392", " 393", ""),
    ]
