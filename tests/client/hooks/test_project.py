import pytest
from hypothesis import given
from hypothesis import strategies as st

from loreboard.client.hooks.digest import fit, size
from loreboard.client.project import SLUG_CHARS, checkout_of, fingerprints, project_of, slug_of
from loreboard.model.node import SLUG
from tests.support.hooks import commit, git, repository


def test_worktrees_get_one_project_and_a_marker_overrides_it(tmp_path):
    shop = repository(tmp_path / "Shop")
    git(shop, "worktree", "add", tmp_path / "shop-fix")
    deep = tmp_path / "shop-fix" / "src" / "cart"
    deep.mkdir(parents=True)
    (tmp_path / ".spor").write_text("repo: outside-the-checkout\n")
    assert project_of(shop) == project_of(deep) == "shop"

    (shop / ".spor").write_bytes(b'\xef\xbb\xbf# ours\r\nrepo: "Web Store"\r\n')
    assert project_of(shop) == project_of(deep) == "web-store"
    (deep / ".spor").write_text("repo: cart\n", encoding="utf-16")
    assert project_of(deep) == "cart"


def test_submodules_and_worktrees_of_bare_repositories_are_named_for_their_repository(tmp_path):
    shop, library = repository(tmp_path / "shop"), repository(tmp_path / "library")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/money")
    commit(shop, "Add money")
    git(shop / "vendor/money", "worktree", "add", tmp_path / "money-fix")
    assert project_of(shop / "vendor/money") == project_of(tmp_path / "money-fix") == "money"
    for store, name in (("till.git", "till"), ("desk/.bare", "desk")):
        git(tmp_path, "clone", "--bare", shop, store)
        git(tmp_path / store, "worktree", "add", tmp_path / f"{name}-work")
        assert project_of(tmp_path / f"{name}-work") == name


@pytest.mark.parametrize(("name", "slug"), [("My_App.v2", "my-app-v2"), ("Blåbær Café", "blabaer-cafe")])
def test_without_git_the_folder_names_the_project(tmp_path, name, slug):
    (tmp_path / name / ".spor").mkdir(parents=True)
    assert project_of(tmp_path / name) == slug


def test_names_in_other_scripts_stay_apart():
    assert len({slug_of(name) for name in ("商店", "倉庫", "api-магазин", "api-склад", "api")}) == 5


@given(st.text())
def test_any_name_gives_a_slug_that_is_its_own_slug(name):
    slug = slug_of(name)
    assert SLUG.fullmatch(slug)
    assert len(slug) <= SLUG_CHARS
    assert slug_of(slug) == slug


def test_fingerprints_hold_no_password_and_no_local_path(tmp_path):
    shop = repository(tmp_path / "shop")
    urls = ["https://bo:p@ss@Example.test:8443/Team/Shop.git", "git@example.test:team/shop.git", "/srv/shop.git"]
    for number, url in enumerate(urls):
        git(shop, "remote", "add", f"r{number}", url)
    assert fingerprints(checkout_of(shop), ["abc1234"]) == ["root:abc1234", "remote:example.test/team/shop"]


@given(st.lists(st.sampled_from(["\n", "\n\n", "\n### a-b — ", "\n- **", "word " * 90, "🙂" * 300]), max_size=60))
def test_a_cut_text_fits_its_room_and_starts_as_it_did(parts):
    text = "".join(parts)
    cut = fit(text, 2000, "The node brief-shop")
    assert size(cut) <= 2000
    assert text.startswith(cut.partition("\n\n[")[0])
