"""Operations that redact a text and list past redactions."""

from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace

from sqlalchemy import Connection

from loreboard import limits
from loreboard.errors import Conflict, Invalid, NotFound
from loreboard.graph.history.eraser import Eraser, marker_of
from loreboard.model.api.base import Nothing
from loreboard.model.api.redactions import LIST_REDACTIONS, REDACT, Holder, Redact, Redacted, Redaction, Redactions
from loreboard.model.dates import timestamp
from loreboard.model.header import one_line
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.boards.live.registry import Boards
from loreboard.services.handlers import Handlers
from loreboard.services.redaction import home_files
from loreboard.services.redaction.survey import Survey
from loreboard.store import copies, log, redactions, rewriting

handles = Handlers()

# Work that was under way may store the text just after we have looked, so we look again.
_ROUNDS = 3
_REMINDERS = [
    "If it is a secret, revoke it: whoever has read it still knows it.",
    "Clones, exports, copies of backups and agents' transcripts are out of reach. Replace or delete them.",
    "A card whose source still returns the text will fetch it again.",
]
_ON_POSTGRES = [
    "Other replicas clear their homes within seconds, and stopped ones at their next start.",
    "PostgreSQL's write-ahead log and its archives, standbys' logs, base backups and dumps hold it until they expire.",
]


@handles(LIST_REDACTIONS)
def list_redactions(core: Core, _actor: Actor, _request: Nothing) -> Redactions:
    with core.database.reading() as connection:
        stored = redactions.listed(connection)
    return Redactions(redactions=[Redaction.model_validate_json(audit.record) for audit in stored])


@handles(REDACT)
def redact(core: Core, actor: Actor, request: Redact) -> Redacted:
    with core.database.reading() as connection:
        number, epoch = redactions.next_number(connection), redactions.epoch(connection)
    eraser = Eraser(request.text, marker_of(number))
    # Boards start again from their saved values, so what is unsaved would be neither searched nor kept.
    core.part(Boards).save()
    survey = _first_survey(core, eraser, request)
    audit = Redaction(
        number=number,
        at=timestamp(core.clock()),
        by=eraser.text(actor.author),
        reason=eraser.text(one_line(request.reason)),
        marker=eraser.marker,
        nodes=[],
        renamed=[],
        cards=[],
        counts={},
    )
    holders, stale_copies = _holders(core, survey), core.redaction_cleanup.stale_copies()
    if request.dry_run:
        audit, left = _counted(audit, survey), sorted(survey.left)
    else:
        with ExitStack() as held:
            # Or the mirror could begin its rebuild first, and keep the clearing waiting. A busy one delays no erasure.
            with suppress(TimeoutError):
                held.enter_context(core.mirroring.mirror.held(limits.CLEARING_WAIT_SECONDS))
            audit, left = _erase(core, actor, audit, survey, epoch)
    left += home_files.erase(core.settings.home, eraser, stale_copies, dry_run=request.dry_run)
    return Redacted(
        **dict(audit),
        status="dry_run" if request.dry_run else "incomplete" if left else "erased",
        remaining=left,
        deleted=[str(path) for path in stale_copies],
        copies=holders,
        reminders=_REMINDERS + (_ON_POSTGRES if core.settings.database_url else []),
    )


def _first_survey(core: Core, eraser: Eraser, request: Redact) -> Survey:
    """Find the text, and raise if the redaction must be refused."""
    if request.only and not request.id:
        raise Invalid("only: name the node to confine it to, as id")
    if eraser.text(core.settings.root_id) != core.settings.root_id:
        raise Invalid("text: it is part of the root node's id, without which nobody is an admin")
    with core.read() as graph:
        if request.id and request.id not in graph.nodes:
            raise NotFound("id: there is no such node")
    survey = Survey(core.database, eraser, request.id if request.only else "")
    survey.take()
    if request.id and request.id not in survey.nodes:
        raise NotFound("the text is in no version of that node; check it, or name no node to look everywhere")
    if not (survey.hits or home_files.hooks_remember(core.settings.home, eraser)):
        raise NotFound("there is nothing to erase: the text is in no node, card or other record", sorted(survey.left))
    with core.database.reading() as connection:
        survey.check_ids(connection)
    return survey


def _erase(
    core: Core, actor: Actor, audit: Redaction, survey: Survey, epoch: log.Position
) -> tuple[Redaction, list[str]]:
    """Return the audit entry, and where the text is left."""
    for _ in range(_ROUNDS):
        with core.database.writing() as connection:
            if redactions.epoch(connection) != epoch:
                raise Conflict("another redaction has run meanwhile; send this one again")
            survey.extend_log()
            survey.check_ids(connection)
            audit = _counted(audit, survey)
            epoch = _rewrite(connection, actor, audit, survey, int(core.clock()))
        core.wrote = True
        core.cache.catch_up()
        unfinished = core.redaction_cleanup.finish(limits.WRITE_LOCK_SECONDS)
        # For nodes that arrived while we waited for the lock.
        survey.eraser.rename(survey.nodes.values())
        survey = Survey(core.database, survey.eraser, survey.only)
        survey.take()
        if not survey.hits:
            break
    core.save_caches()
    arriving = {f"{hit.place} (it keeps being written)" for hit in survey.hits}
    return audit, [*sorted(survey.left | arriving), *filter(None, [unfinished])]


def _rewrite(connection: Connection, actor: Actor, audit: Redaction, survey: Survey, now: int) -> log.Position:
    survey.store(connection)
    erased = survey.eraser.json
    who = replace(
        actor, person=erased(actor.person), name=erased(actor.name), email=erased(actor.email), via="redaction"
    )
    since = min((hit.row["seq"] for hit in survey.in_log()), default=survey.seen.seq + 1)
    epoch = rewriting.start_epoch(connection, who, now, f"Redaction {audit.number}", since, [*survey.nodes.values()])
    redactions.record(connection, redactions.Audit(audit.number, epoch.seq, False, audit.model_dump_json().encode()))
    return epoch


def _counted(audit: Redaction, survey: Survey) -> Redaction:
    added = {
        "nodes": sorted({*audit.nodes, *survey.nodes.values()}),
        "renamed": sorted({*audit.renamed, *survey.renamed()}),
        "cards": sorted({*audit.cards, *(hit.card for hit in survey.hits if hit.card)}),
        "counts": dict(Counter(audit.counts) + survey.counts()),
    }
    return audit.model_copy(update=added)


def _holders(core: Core, survey: Survey) -> list[Holder]:
    """List the copies that may hold the text. A remote has only the log; a backup has cards too, of any age."""
    in_log = min((hit.row["seq"] for hit in survey.in_log()), default=survey.seen.seq + 1)
    since = {"remote": in_log, "backup": 0 if any(hit.card for hit in survey.hits) or not survey.in_log() else in_log}
    doomed = {str(path.resolve()) for path in core.redaction_cleanup.stale_copies()}
    with core.database.reading() as connection:
        given = [one for one in copies.listed(connection) if one.seq >= since[one.kind] and one.place not in doomed]
    return [Holder(kind=one.kind, place=survey.eraser.text(one.place), at=timestamp(one.at)) for one in given]
