"""Find the latest amendment that a decision record makes to its own text."""

import re

from loreboard.importers.decision_cues import any_of, is_metadata, topic_words
from loreboard.importers.document import Document, date_in
from loreboard.importers.markdown import Block, plain, unstruck
from loreboard.importers.sentences import split

_AMENDMENTS_READ = 8
_OPENS_ONE = any_of(
    r"[*_\[]*(?:\d{4}-\d\d-\d\d )?(?:amendment|addendum|erratum)(?:$|[*_]* ?[\d:(.,—–-]| [IVA-D]{1,3}\b)",
    r"[*_\[]*(?:amended|updated?|revised|correction)[\s:(*—–-]{1,5}(?:on )?\d{4}-",
)
_NOT_MADE = any_of(r"[^:—–]{0,60}\b(?:rejected|proposed|withdrawn|draft)\b")
# Its name, number and date.
_LABEL = re.compile(r"^[\W\d]*\w+(?:[\s\d:.,\]—–-]|\([^()]*\)|\bon\b)*| \([^()]*\d{4}-[^()]*\)$")


def amendment_of(document: Document) -> str:
    """Return the first sentence of the latest amendment, or "" if there is none."""
    blocks = [block for block in unstruck(document.blocks) if block is not document.heading]
    starts = [at for at, one in enumerate(blocks) if _OPENS_ONE.match(one.text) and not _NOT_MADE.match(one.text)]
    latest = sorted(starts, key=lambda at: date_in(blocks[at].text[:100]))[-_AMENDMENTS_READ:]
    return next(filter(None, (_opening(*blocks[at : at + 4]) for at in reversed(latest))), "")


def _opening(block: Block, *below: Block) -> str:
    texts = [_LABEL.sub("", plain(block.text)), *(plain(one.text) for one in below if block.level and not one.level)]
    sentences = (one for text in texts if not is_metadata(text) for one in split(text))
    return next((one for one in sentences if len(topic_words(one)) > 1), "")
