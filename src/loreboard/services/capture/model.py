"""Calls the model that the operator configured for capture, and remembers how its last call went."""

import logging

from loreboard.errors import Invalid
from loreboard.graph.writes.credentials import refuse_credentials
from loreboard.outbound.models import Command, Model, ModelError, Question
from loreboard.runtime.core import Core
from loreboard.settings import Settings

logger = logging.getLogger(__name__)


class CaptureModel:
    def __init__(self, core: Core) -> None:
        self._settings, self._failures = core.settings, core.failures
        self.name = f"{core.settings.model_api or 'built-in'} {core.settings.model_name}".strip()
        self.error: str | None = None

    def ask(self, question: Question) -> str:
        try:
            answer = _connect(self._settings).ask(question)
        except ModelError as error:
            self.error = cause = _safe_to_show(str(error))
            self._failures["model"] += 1
            logger.warning("The capture model failed: %s", cause)
            raise type(error)(cause) from None
        self.error = None
        return answer


def _connect(settings: Settings) -> Model:
    if settings.model_api == "command":
        return Command(settings)
    # Imported here, because most servers and every other command have no use for it.
    from loreboard.outbound.model_apis import Anthropic, OpenAi

    return Anthropic(settings) if settings.model_api == "anthropic" else OpenAi(settings)


def _safe_to_show(message: str) -> str:
    """Withhold a message that holds a credential, as a gateway's error can."""
    try:
        refuse_credentials(message)
    except Invalid:
        return "its error message held a credential, and is not shown"
    return message
