"""A shared link names an address that its holder can reach."""

import ssl

import httpx2

from tests.support.certificates import self_signed
from tests.support.servers import ThreadServer

SHARE = "/v1/lens/lens-my-work/ticket"


def test_with_tls_and_no_public_url_a_link_has_the_name_that_the_sharer_used(home, tmp_path):
    certificate, key = self_signed(tmp_path)
    with (
        ThreadServer(home, options=["--tls-cert", certificate, "--tls-key", key]) as server,
        httpx2.Client(verify=ssl.create_default_context(cafile=certificate), trust_env=False) as client,
    ):
        headers = {"Authorization": f"Bearer {server.token}", "Host": "kb.example.test"}
        url = client.post(server.url + SHARE, headers=headers).json()["url"]
    assert url.startswith("https://kb.example.test/v1/lens/lens-my-work/render?ticket=")


def test_a_public_url_wins_over_the_name_that_the_sharer_used(home):
    with ThreadServer(home, options=["--public-url", "https://kb.example.test"]) as server:
        assert server.post(SHARE, {})["url"].startswith("https://kb.example.test/v1/lens/")
