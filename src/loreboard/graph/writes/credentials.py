"""Spot credentials, which must not enter a history that is shared and kept. Placeholders and examples pass."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

from loreboard.model.problems import raise_if_any

# Each pattern starts with a literal, which is fast to find; a look-behind then checks where the word starts.
_PATTERNS = {
    "a private key": r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\s>]|\\[rn]){0,40}(?:[A-Za-z0-9+/]{20}|Proc-Type:|Version:|Comment:)|\s+[A-Za-z0-9+/=]+\s+-----END)",
    "a Loreboard token": r"s(?:por|ub)_(?:pat|oat|ort|tkt|ses|lnk)_[A-Za-z0-9_-]{24}",
    "a GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{36}|ithub_pat_\w{40})",
    "a GitLab token": r"glpat-[\w-]{20}",
    "an AWS access key": r"A(?<![A-Za-z0-9]A)[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "a Slack token": r"xox[abeprs]-\d[A-Za-z0-9-]{18}",
    "a Slack webhook address": r"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20}",
    "a model provider's key": r"sk-(?<![\w-]sk-)(?:ant-[a-z]{3,5}\d\d-[\w-]{20}"
    r"|(?:proj|svcacct|admin)-[\w-]{40}|[A-Za-z0-9]{40})",
    "a Stripe key": r"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{20}",
    "a Google API key": r"AIza(?<![\w-]AIza)[\w-]{35}(?![\w-])",
    "an npm token": r"npm_[A-Za-z0-9]{36}(?![A-Za-z0-9])",
    "a PyPI token": r"pypi-AgE[\w-]{50}",
    "a Hugging Face token": r"hf_(?<!\whf_)[A-Za-z]{34}(?!\w)",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
}
_KEYS = [(kind, re.compile(rf"(?:{pattern})[\w-]*+", re.ASCII)) for kind, pattern in _PATTERNS.items()]
_JWT = re.compile(
    r"eyJ(?:(?<![\w-]eyJ)|(?<=\\[nt]eyJ)|(?<=%\w\weyJ))[\w-]{8,}+\.(?P<claims>e[\w-]{2,}+)\.[\w-]{16,}+", re.ASCII
)
# The claims of the tokens printed by jwt.io, RFC 7519, PyJWT and Supabase's local set-up.
_EXAMPLE_CLAIMS = re.compile(
    rb'"1234567890",\s*"name":\s*"John Doe"|"iss":\s*"(?:joe|supabase-demo)"|"some":\s*"payload'
)
# The look-ahead passes over a port, whose path or query may hold an @.
_URL = re.compile(
    r"""://(?P<user>[^\s/:"'`\[\]]{0,100}+):(?!\d{1,5}[^\w@!$*+-]|\w{0,5}/)"""
    r"""(?P<value>[^\s"'`@]{1,200}+(?:@[^\s"'`@/,]{0,100}+(?=@))?)@(?P<host>[\w.-]{0,200}+)"""
)
_SAMPLE_HOST = re.compile(r"[^.]*|127\.0\.0\.1|(?:.*\.)?example(?:\.\w+)?")

# These are matched in lower-cased text, again so that each can start with a literal.
_IS = r"""[\\"'*`]{0,3}+(?P<sign>[ \t]{0,20}+(?:=>|:=|[=:])(?:\*\*)?[ \t]{0,20}+)"""
_VALUE = r"""(?P<quote>\\?["'`])?(?P<value>(?:(?![&;,]\w{1,40}=)[!#-&(-\[\]-_a-~]){6,}+)"""
_SETTINGS = [
    (kind, re.compile(name + _VALUE))
    for kind, name in [
        ("a password", rf"pass(?:word|wd|phrase|(?<=_pass)){_IS}"),
        ("a password", rf"pwd{_IS}"),
        ("a secret", rf"secret(?:[_-]?key(?:_base)?)?{_IS}"),
        (
            "a secret key",
            rf"key(?:(?<=apikey)|(?<=api[ _-]key)|(?<=accesskey)|(?<=accountkey)|(?<=privatekey)"
            rf"|(?<=(?:access|master)[_-]key)|(?<=(?:private|signing)[_-]key)|(?<=encryption[_-]key)){_IS}",
        ),
        ("a token", rf"token{_IS}"),
        ("a token", r"bearer(?P<sign> )"),
    ]
]
# Tokens that mark a place or a request, and open nothing.
_HARMLESS_NAME = re.compile(r"(?:page|next|continuation|sync|resume|cursor|lock|idempotency|[cx]srf)[_-]?$")
_JUDGED_CHARS = 200

_BLANKED = re.compile(r"example|placeholder|redacted|withheld|change[_-]?(?:me|this|it)|x{5}|0{8}|your[_-]", re.I)
_REFERENCE = re.compile(r"[$<{\[(=]|%[\w(]\w*[%)]|[~.]{0,2}/[a-z._-]+(?:/|$)|\w+://|arn:|.*(?:\$\{|\{\{|\.\.\.|\*\*\*)")
_CODE = re.compile(r"[A-Za-z_]+(?:(?:\??\.|->|::)[A-Za-z_]\w*)+!?$|[A-Za-z_][\w.]*[(\[<]|[A-Z]+(?:_[A-Z]+\d?)+$")
_SAMPLE_WORD = re.compile(
    r"(?<![a-z])(?:test|fake|dummy|mock|sample|demo|dev|local|replace|insert|here)(?![a-z])", re.I
)
_STOCK_PASSWORD = re.compile(
    r"(?:my|new|old|the|top|super|db|app|user|admin|root|guest|postgres|mysql|pass|w[o0]rd|wd|pwd|secret|foo|bar|abc"
    r"|[_-])*+(?:\d|123\d*)?"
)
_ABOUT_PASSWORDS = re.compile(r"\D*(?:passw|secret)\D*", re.I)
_TERM = re.compile(
    r"(?:sha|md|base|utf|aes|rsa|argon|pbkdf|oauth|u?int|scram-sha)-?\d+|\d+(?:-\d+)?\+?-?(?:char|bit|byte|digit)", re.I
)
_COUNTING = re.compile(r"abcdef|123456|abcd1234|abc123", re.I)
_LETTER_MEETS_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


def withheld(text: str) -> str:
    """Return the text with each credential replaced by "(withheld)"."""
    parts, place = [], 0
    for start, end, _ in sorted(_credentials(text)):
        if start >= place:
            parts += [text[place:start], "(withheld)"]
        place = max(place, end)
    return "".join([*parts, text[place:]])


def refuse_credentials(text: str, stored: str = "") -> None:
    """Raise `Invalid` if the text holds a credential that `stored` does not, giving its line but never its value.

    Call this before any other check, because their messages quote the input.
    """
    known = {stored[start:end] for start, end, _ in _credentials(stored)} if stored else set()
    first: dict[str, int] = {}
    for start, end, kind in _credentials(text):
        # A provider's key is also the value of its setting, and is named once.
        if text[start:end] not in known and start not in first.values():
            first.setdefault(kind, start)
    lines = {kind: text.count("\n", 0, start) + 1 for kind, start in first.items()}
    raise_if_any(
        f"line {line} holds {kind}; history is shared and kept, so remove it or put a <placeholder>, and write again"
        for kind, line in lines.items()
    )


def _credentials(text: str) -> Iterator[_Found]:
    for kind, pattern in _KEYS:
        yield from (_Found(*key.span(), kind) for key in pattern.finditer(text) if not _BLANKED.search(key[0]))
    yield from (_Found(*token.span(), "a JWT") for token in _JWT.finditer(text) if _is_real_jwt(token))
    yield from (_Found(*url.span("value"), "a password in a URL") for url in _URL.finditer(text) if _is_real_login(url))
    # Only this letter's lower case is longer, which would shift the places.
    lowered = text.replace("\u0130", "I").lower()
    for kind, pattern in _SETTINGS:
        for setting in pattern.finditer(lowered):
            if _is_real_setting(kind, setting, text):
                yield _Found(*setting.span("value"), kind)


def _is_real_jwt(token: re.Match[str]) -> bool:
    # Padded with zero bits, so that any length decodes.
    claims = token["claims"][:_JUDGED_CHARS] + "AAA"
    decoded = base64.urlsafe_b64decode(claims[: len(claims) // 4 * 4])
    return not (_EXAMPLE_CLAIMS.search(decoded) or _BLANKED.search(token[0], token.end("claims") - token.start()))


def _is_real_login(url: re.Match[str]) -> bool:
    value = url["value"]
    if len(value) < 4 or value in (url["user"], "x-oauth-basic") or _is_placeholder(value):
        return False
    # A plain word counts too, unless the host is a developer's own machine or a manual's.
    is_plain = re.fullmatch(r"[a-z_-]{1,15}", value) and _SAMPLE_HOST.fullmatch(url["host"])
    return not (is_plain or re.fullmatch(r"[A-Z_]+", value))


def _is_real_setting(kind: str, setting: re.Match[str], text: str) -> bool:
    """Judge what a name such as PASSWORD is set to. `setting` matched the lower-cased text."""
    start, end = setting.span("value")
    value = text[start : min(end, start + _JUDGED_CHARS)]
    if _is_placeholder(value) or text.startswith("…", end):
        return False
    value = value.rstrip(".,;:)]}*")
    is_quoted = setting["quote"] in ('"', "'", '\\"') and text.startswith(setting["quote"], end)
    # Anything else may be prose or code, where a word after the name is no value.
    is_literal = is_quoted or (setting["sign"] == "=" and text[setting.start()].isupper())
    if len(value) < 6 or _is_placeholder(value) or (_CODE.match(value) and not _is_random(value)):
        return False
    if kind == "a password":
        if re.search(r"\d", value) and re.search("[A-Za-z]", value):
            return _is_random(value) or not _TERM.match(value)
        return is_literal and (len(value) >= 12 or (len(value) >= 8 and not value.isalpha()))
    if _COUNTING.search(value) or _HARMLESS_NAME.search(setting.string[max(setting.start() - 16, 0) : setting.start()]):
        return False
    if kind == "a token":
        return len(value) >= 16 and ":" not in value and _is_random(value)
    is_mixed = all(re.search(chars, value) for chars in ("[a-z]", "[A-Z]", r"\d"))
    return len(value) >= 10 and (_is_random(value) or (is_literal and is_mixed))


def _is_placeholder(value: str) -> bool:
    if _BLANKED.search(value) or _REFERENCE.match(value) or len(set(value)) < 3:
        return True
    if _SAMPLE_WORD.search(value) or _ABOUT_PASSWORDS.fullmatch(value):
        return value.startswith(("sk_test_", "pk_test_")) or not _is_random(value)
    return bool(_STOCK_PASSWORD.fullmatch(value))


def _is_random(value: str) -> bool:
    """Return whether the value has a run in which letters and digits mix as they do in no name."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(len(_LETTER_MEETS_DIGIT.findall(run)) >= 3 for run in runs)
