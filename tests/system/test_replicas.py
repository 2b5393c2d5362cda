"""Two real servers that share a PostgreSQL database and nothing else."""

import re
from contextlib import closing, contextmanager

import httpx2
import pytest

from benchmarks.postgres import ENGLISH
from loreboard.services.oauth.protocol import DEVICE_GRANT
from loreboard.store.db.database import Database
from loreboard.store.db.postgres_url import READERS
from tests.support import exported_and_mirrored, failure, git, new_member, node, put, read, try_put
from tests.support.oauth import exchange, new_code, refresh, refusal, register, sign_in, works
from tests.support.replicas import at_once, replicas, until


@pytest.fixture(scope="module")
def url(postgres):
    """Its defaults are the worst that an administrator might have chosen."""
    url = postgres.new_database(ENGLISH)
    for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
        postgres.sql(f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    return url


@pytest.fixture(scope="module")
def pair(url, tmp_path_factory):
    with replicas(tmp_path_factory.mktemp("homes"), url) as servers:
        yield servers


@contextmanager
def clients(pair):
    with (
        httpx2.Client(base_url=pair[0].url, trust_env=False) as one,
        httpx2.Client(base_url=pair[1].url, trust_env=False) as two,
    ):
        yield one, two


def statuses(replies):
    return sorted(reply.status for reply in replies)


def test_replicas_that_start_together_on_an_empty_database_make_one_admin(pair, postgres, url):
    assert sum("admin token" in server.greeting for server in pair) == 1
    assert len(postgres.sql("SELECT hash FROM tokens WHERE person LIKE 'person-admin%'", url)) == 1
    assert all(f"PostgreSQL database {url.rpartition('/')[2]} on 127.0.0.1" in server.greeting for server in pair)
    assert not any((server.home / "loreboard.db").exists() for server in pair)


def test_commits_are_durable_whatever_the_default(url):
    with closing(Database(url)) as database, database.writing() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


def test_many_clients_read_their_writes_on_the_other_replica_over_few_connections(pair, postgres, url):
    def write_then_read(client):
        for turn in range(4):
            writer, reader = pair[(client + turn) % 2], pair[(client + turn + 1) % 2]
            [written] = put(writer, node(f"dec-{client}-{turn}", title=f"Berth b{client}x{turn}"))
            assert read(reader, written["id"])["revision"] == written["revision"]
            assert reader.get(f"/v1/search?q=b{client}x{turn}")["hits"][0]["id"] == written["id"]
        mine = "datname = current_database() AND application_name = 'loreboard'"
        return postgres.sql(f"SELECT count(*) FROM pg_stat_activity WHERE {mine}", url)[0][0]

    assert max(at_once(write_then_read, range(48))) <= 2 * (READERS + 5)


def test_one_of_twelve_edits_of_a_revision_wins(pair):
    [first] = put(pair[0], node("dec-contested"))

    def update(number):
        text = node("dec-contested", title=f"Version {number}")
        return try_put(pair[number % 2], text, if_exists="update", revision=first["revision"])

    results = at_once(update, range(12))
    [winner] = [one for one in results if one["status"] == "updated"]
    assert [one["code"] for one in results if one is not winner] == ["conflict"] * 11
    assert {read(server, "dec-contested")["revision"] for server in pair} == {winner["revision"]}


def test_one_of_twelve_people_gets_a_lease(pair):
    tokens = [new_member(pair[0], f"member{number}") for number in range(12)]
    for task in ("task-a", "task-b", "task-c"):
        put(pair[0], node(task, status="open"))
        path = f"/v1/nodes/{task}/claim"
        replies = at_once(lambda n, path=path: pair[n % 2].request("POST", path, {}, token=tokens[n]), range(12))
        assert statuses(replies) == [200] + [409] * 11


def test_a_code_and_a_refresh_token_work_once_on_any_replica(pair):
    with clients(pair) as (one, two):
        client = register(one)
        grant = exchange(one, client, code := new_code(two, client, pair[0].token)).json()
        assert works(two, grant)
        assert refusal(exchange(two, client, code)) == "invalid_grant"
        assert not works(one, grant)

        code = new_code(one, client, pair[0].token)
        raced = at_once(lambda http: exchange(http, client, code), [one, two] * 3)
        assert sorted(reply.status_code for reply in raced) == [200] + [400] * 5

        grant = sign_in(one, pair[0].token)
        raced = at_once(lambda http: refresh(http, grant), [one, two] * 3)
        [winner] = [reply.json() for reply in raced if reply.status_code == 200]
        assert works(one, refresh(two, winner).json())


def test_a_device_signs_in_once_across_replicas(pair):
    with clients(pair) as (one, two):
        started = one.post("/oauth/device_authorization", json={"client_id": "spor-cli"}).json()
        approval = {"user_code": started["user_code"], "token": pair[0].token}
        assert two.post("/oauth/device", data=approval).status_code == 200
        asked = {"grant_type": DEVICE_GRANT, "device_code": started["device_code"]}
        raced = at_once(lambda http: http.post("/oauth/token", json=asked), [one, two] * 3)
        [grant] = [reply.json() for reply in raced if reply.status_code == 200]
        assert works(one, grant)
        assert works(two, grant)


def test_revoking_a_token_ends_it_with_its_grants_and_sessions_everywhere_at_once(pair):
    minted = pair[0].post("/v1/admin/tokens", {"person": "person-admin"})
    with clients(pair) as (one, two):
        grant = sign_in(two, minted["token"])
        assert two.post("/sign-in", data={"token": minted["token"]}, headers={"Origin": pair[1].url}).status_code == 303
        assert two.get("/").status_code == 200
        assert works(two, grant)
        assert pair[0].request("DELETE", f"/v1/admin/tokens/{minted['hash_prefix']}").status == 200
        assert failure(pair[1].request("GET", "/v1/me", token=minted["token"])) == (401, "unauthorized")
        assert not works(two, grant)
        assert refusal(refresh(one, grant)) == "invalid_grant"
        assert two.get("/").headers["location"] == "/sign-in"


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/nodes", {"nodes": [node("dec-keyed")]}), ("/v1/capture", {"text": "We decided to dredge the channel."})],
)
def test_a_request_sent_to_both_with_one_key_is_applied_once(pair, path, body):
    before = pair[0].get("/v1/status")["node_count"]
    replies = at_once(lambda server: server.post(path, body, headers={"Idempotency-Key": path}), pair * 6)
    assert all(reply == replies[0] for reply in replies)
    assert pair[1].get("/v1/status")["node_count"] == before + 1


def test_a_commit_wakes_followers_and_a_dropped_listener_only_delays(pair, postgres, url):
    listeners = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"
    with closing(Database(postgres.migrated_database())) as quiet:
        # The first is for having connected.
        assert quiet.changed.wait(60)
        assert not quiet.changed.wait(0.1)
        with quiet.writing():
            pass
        assert quiet.changed.wait(60)

    dropped = postgres.sql(f"SELECT pid, pg_terminate_backend(pid) {listeners}", url)
    assert len(dropped) == 2
    put(pair[0], node("dec-unheard"))
    # No request goes to the other replica, so only its follower can bring this to its mirror.
    mirror = pair[1].home / "graph.git"
    until(lambda: (mirror / "refs/heads/main").exists() and b"dec-unheard" in git(mirror, "ls-tree", "-r", "main"))
    until(lambda: len(set(postgres.sql(f"SELECT pid, true {listeners}", url)) - set(dropped)) == 2)


def test_mirrors_reach_the_same_head(pair):
    at_once(lambda number: put(pair[number % 2], node(f"dec-mirrored-{number}")), range(8))
    assert exported_and_mirrored(pair[0]) == exported_and_mirrored(pair[1])
    [head] = {git(server.home / "graph.git", "rev-parse", "main") for server in pair}
    assert re.fullmatch(rb"[0-9a-f]{40}\n", head)
