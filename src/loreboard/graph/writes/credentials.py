"""Spot unmistakable credentials, which must not enter a history that is shared and kept."""

import re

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
_COMPILED = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in _PATTERNS.items()]


def withheld(text: str) -> str:
    """Return the text with each credential replaced by "(withheld)"."""
    for _, pattern in _COMPILED:
        text = re.sub(f"(?:{pattern.pattern})[\\w-]*", "(withheld)", text, flags=re.ASCII)
    return text


def refuse_credentials(text: str) -> None:
    """Raise `Invalid` if the text holds a credential, giving its line but never its value.

    Call this before any other check, because their messages quote the input.
    """
    problems = []
    for kind, pattern in _COMPILED:
        if match := pattern.search(text):
            line = text.count("\n", 0, match.start()) + 1
            problems.append(f"line {line} holds {kind}; history is shared and kept, so remove it and write again")
    raise_if_any(problems)
