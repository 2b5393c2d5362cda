"""Models behind HTTP: Anthropic's Messages API, and OpenAI's Chat Completions, which local servers also speak."""

import asyncio
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cache
from itertools import cycle
from ssl import SSLContext
from typing import Any, ClassVar

import httpx2
import orjson

from loreboard.model.header import clip
from loreboard.outbound.halting import unless_halted
from loreboard.outbound.models import REPLY_BYTES, REPLY_TOO_LARGE, Question, Unanswerable, Unreachable
from loreboard.settings import Settings

# These blame the request, as when a text is too long for the model's context.
_REQUEST_REFUSED = (400, 413, 422)
# A spent or closed account also gets a 400. OpenAI marks it with a code, and Anthropic only in the message.
_ACCOUNT_CODES = ("billing_hard_limit_reached", "billing_not_active", "insufficient_quota")
_ACCOUNT_MESSAGE = re.compile(
    r"credit balance is too low|reached your specified (?:\w+ )?API usage limits|organization has been disabled"
)
_REFUSED = "it refused to answer"
_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError)


class _Api(ABC):
    name: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._key = settings.model_key.get_secret_value() if settings.model_key else ""
        self._base = str(settings.model_url or "").rstrip("/")

    @abstractmethod
    def _request(self, question: Question) -> tuple[str, dict[str, str], dict[str, Any]]:
        """Return the address, the headers and the body."""

    @abstractmethod
    def _text(self, reply: Any) -> str:
        """Return the answer. Raises `Unanswerable` if the model refused or was cut off."""

    def ask(self, question: Question) -> str:
        seconds = self._settings.model_seconds
        try:
            # A client's own timeouts are for each read, so a reply that drips would never end.
            status, content = asyncio.run(unless_halted(asyncio.wait_for(_post(*self._request(question)), seconds)))
        except TimeoutError:
            raise Unreachable(f"it did not answer within {seconds:g} seconds") from None
        except httpx2.HTTPError as error:
            raise Unreachable(f"the connection failed: {self._shown(str(error) or type(error).__name__)}") from None
        if status != 200:
            failure = Unanswerable if status in _REQUEST_REFUSED and not _blames_account(content) else Unreachable
            raise failure(f"it answered HTTP {status}: {self._cause(status, content)}")
        try:
            return self._without_key(self._text(orjson.loads(content)))
        except _WRONG_SHAPE:
            raise Unreachable(f"its reply is not one of the {self.name} API; check LOREBOARD_MODEL_URL") from None

    def _cause(self, status: int, content: bytes) -> str:
        if status in (401, 403):
            # Providers quote part of the key in these.
            return "check LOREBOARD_MODEL_KEY"
        if status < 400:
            return "redirects are not followed; check LOREBOARD_MODEL_URL"
        with suppress(*_WRONG_SHAPE):
            error = orjson.loads(content)["error"]
            return self._shown(error if isinstance(error, str) else error["message"]).rstrip(".")
        return "check LOREBOARD_MODEL_URL" if status == 404 else "it gave no reason"

    def _shown(self, message: str) -> str:
        return clip(self._without_key(message), 300)

    def _without_key(self, text: str) -> str:
        # Local servers take any key, and one like "none" or "ollama" is also a word.
        return text.replace(self._key, "[key]") if len(self._key) > 8 else text


class Anthropic(_Api):
    name = "Messages"

    def _request(self, question: Question) -> tuple[str, dict[str, str], dict[str, Any]]:
        base = self._base.removesuffix("/v1") or "https://api.anthropic.com"
        body = {
            "model": self._settings.model_name,
            "max_tokens": self._settings.model_max_tokens,
            "system": question.instructions,
            "messages": _messages(question),
        }
        return f"{base}/v1/messages", {"x-api-key": self._key, "anthropic-version": "2023-06-01"}, body

    def _text(self, reply: Any) -> str:
        match reply.get("stop_reason"):
            case "refusal":
                raise Unanswerable(_REFUSED)
            case "max_tokens":
                limit = self._settings.model_max_tokens
                raise Unanswerable(f"its answer was cut off at {limit} tokens; raise LOREBOARD_MODEL_MAX_TOKENS")
            case "model_context_window_exceeded":
                raise Unanswerable("its answer was cut off at the end of its context window")
        return "".join(block["text"] for block in reply["content"] if block["type"] == "text")


class OpenAi(_Api):
    name = "Chat Completions"

    def _request(self, question: Question) -> tuple[str, dict[str, str], dict[str, Any]]:
        # No token limit or temperature: servers disagree on the one's name, and some models refuse the other.
        body: dict[str, Any] = {
            "model": self._settings.model_name,
            "messages": [{"role": "system", "content": question.instructions}, *_messages(question)],
        }
        if self._settings.model_sends_schema:
            schema = {"name": "answer", "schema": question.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return f"{self._base}/chat/completions", {"Authorization": f"Bearer {self._key}"} if self._key else {}, body

    def _text(self, reply: Any) -> str:
        choice = reply["choices"][0]
        # The refusal's own words are left out: they may quote the text, and the cause is logged.
        if choice["message"].get("refusal"):
            raise Unanswerable(_REFUSED)
        match choice.get("finish_reason"):
            case "content_filter":
                raise Unanswerable("its provider's content filter withheld the answer")
            case "length":
                raise Unanswerable("its answer was cut off; raise the token limit or context size on its server")
        content = choice["message"].get("content") or ""
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _blames_account(content: bytes) -> bool:
    with suppress(*_WRONG_SHAPE):
        error = orjson.loads(content)["error"]
        return error.get("code") in _ACCOUNT_CODES or bool(_ACCOUNT_MESSAGE.search(error["message"]))
    return False


def _messages(question: Question) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in zip(cycle(["user", "assistant"]), question.turns)]


@cache
def _tls(trust_env: bool) -> SSLContext:
    """Return a shared TLS context. Making one reads every trusted certificate, too costly for each request."""
    return httpx2.create_ssl_context(trust_env=trust_env)


async def _post(url: str, headers: dict[str, str], body: dict[str, Any]) -> tuple[int, bytes]:
    # A proxy from the environment may carry TLS, but would read a plain request and its key.
    is_tls = url.startswith("https:")
    async with (
        httpx2.AsyncClient(timeout=None, follow_redirects=False, trust_env=is_tls, verify=_tls(is_tls)) as client,
        client.stream("POST", url, headers={**headers, "Accept-Encoding": "identity"}, json=body) as response,
    ):
        content = bytearray()
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > REPLY_BYTES:
                raise Unanswerable(REPLY_TOO_LARGE)
        return response.status_code, bytes(content)
