"""The steps of a sign-in, for any HTTP client whose base URL is the server's."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
CALLBACK = "http://localhost/cb"


def register(http, *uris, **fields):
    reply = http.post("/oauth/register", json={"client_name": "Notes", "redirect_uris": uris or [CALLBACK], **fields})
    assert reply.status_code == 201, reply.text
    return reply.json()["client_id"]


def asking(client, **fields):
    usual = {"response_type": "code", "code_challenge": CHALLENGE, "code_challenge_method": "S256", "state": "a b&c"}
    return {**usual, "client_id": client, "redirect_uri": CALLBACK, **fields}


def answer(reply):
    assert reply.status_code == 303, reply.text
    return dict(parse_qsl(urlsplit(reply.headers["location"]).query))


def new_code(http, client, token, **fields):
    return answer(http.post("/oauth/authorize", data=asking(client, token=token, **fields)))["code"]


def exchange(http, client, code, **fields):
    usual = {"grant_type": "authorization_code", "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
    return http.post("/oauth/token", data={**usual, "client_id": client, "code": code, **fields})


def sign_in(http, token, client=None, **fields):
    client = client or register(http)
    return exchange(http, client, new_code(http, client, token, **fields)).json()


def refresh(http, grant, **fields):
    sent = {"grant_type": "refresh_token", "refresh_token": grant["refresh_token"], **fields}
    return http.post("/oauth/token", json=sent)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def works(http, grant):
    return http.get("/v1/me", headers=bearer(grant["access_token"])).status_code == 200


def refusal(reply, status=400):
    assert reply.status_code == status, reply.text
    assert reply.json()["error_description"]
    return reply.json()["error"]
