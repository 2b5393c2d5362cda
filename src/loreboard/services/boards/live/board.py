"""One board in this process: its stored cards, kept in step with the database, and the one way to change them."""

import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import orjson
from sqlalchemy import Connection

from loreboard import limits
from loreboard.cards.card import Card
from loreboard.cards.state import Entry
from loreboard.errors import Conflict, NotFound, TooLarge
from loreboard.model.api.boards import Data
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, LostLeadership
from loreboard.services.boards.live.driver import Driver
from loreboard.store import boards, log, redactions
from loreboard.store.boards import CardRow

T = TypeVar("T")
# Makes an operation's reply from a card's new revision, to be stored with the write under its idempotency key.
Replier = Callable[[int], Data]

_CARD_LOCKS = 64


class Stored(NamedTuple):
    card: Card
    row: CardRow


class Removal:
    """What an edit returns to take its card off the board. The definition stays readable."""


class _ConcurrentChange(Exception):
    """Another process changed the card between our reading and writing it."""


class Board:
    """Owns one board's card definitions in memory, its `Driver`, and its seq: the number of its last commit.

    Its locks are taken in this order. `_editing` serialises the edits of one card. `_committing` makes commits, ours
    and other processes', reach memory in the order of their seqs. Inside it come the database's write lock, and then
    the driver's lock, under which the cards in memory change.
    """

    def __init__(self, core: Core, board_id: str) -> None:
        self.core, self.id = core, board_id
        self.driver = Driver(core, board_id)
        self.streams = self.driver.streams
        self._leadership = core.part(Leadership)
        # Called with the seq we were at, when other processes have changed the board.
        self.followers: list[Callable[[int], None]] = []
        # Only the live ones, since any number may have been removed.
        self._cards: dict[str, Stored] = {}
        self._seq, self.epoch = -1, log.START
        self.label, self.archived = board_id, False
        # Edits of one card run one at a time, so that none has to be worked out twice.
        self._editing = [threading.Lock() for _ in range(_CARD_LOCKS)]
        self._committing = threading.Lock()
        # The seq to call `followers` with, while a failure of the database keeps them from finishing.
        self._unnotified: int | None = None

    def find(self, card_id: str) -> Stored | None:
        """Return a card, even one that has been removed."""
        if stored := self._cards.get(card_id):
            return stored
        with self.core.database.reading() as connection:
            found = boards.find_card(connection, self.id, card_id)
        return Stored(Card(orjson.loads(found[1])), found[0]) if found else None

    def has(self, card_id: str) -> bool:
        return card_id in self._cards

    def card(self, card_id: str) -> Stored:
        stored = self._cards.get(card_id)
        if stored is None:
            raise NotFound(f"Card not found: {card_id[:200]}")
        return stored

    def cards(self) -> list[Stored]:
        """Return the live cards in the order they were registered."""
        return sorted(self._cards.copy().values(), key=lambda stored: stored.row.place)

    def change(
        self,
        actor: Actor,
        card_id: str,
        edit: Callable[[Stored | None], Json | Removal | None],
        *,
        action: str,
        restart: bool = True,
        revision: int | None = None,
        also: Callable[[Connection, int], object] | None = None,
        reply: Replier | None = None,
    ) -> int:
        """Store what `edit` makes of a card durably, bring the board up to date, and return the card's revision.

        `edit` gets the stored card, even a removed one, and returns a new valid document, or None to change nothing.
        It may run again, so it must have no other effect. Without `restart` the card keeps its fetched results.
        `revision`, if given, must be the card's current one, or 0 for a card that is not on the board. `also` writes
        other tables in the same transaction, and gets the board's new seq.
        """

        def finish(connection: Connection, seq: int) -> None:
            if also:
                also(connection, seq)
            if reply:
                idempotency.keep(connection, reply(old.row.revision + 1 if old else 1))

        with self._editing[hash(card_id) % _CARD_LOCKS]:
            while True:
                old = self.find(card_id)
                _check_revision(card_id, old, revision)
                result = edit(old)
                if result is None:
                    return old.row.revision if old else 0
                try:
                    backlog = self.driver.backlog()
                    new = self._store(actor, card_id, old, result, action, restart, finish)
                    break
                except _ConcurrentChange:
                    continue
        self.driver.drive(backlog)
        return new.row.revision

    def rewrite(self, actor: Actor, edit: Callable[[], list[Json]], *, action: str, reply: Callable[[], Data]) -> None:
        """Store the documents that `edit` makes of live cards, all or none, without restarting any.

        `edit` runs inside the commit, so no other change can come between its reading and the write. It must be quick.
        """

        def write(connection: Connection, seq: int) -> list[Stored]:
            self.check_active()
            changed = []
            for document in edit():
                last = self.card(document["id"]).row
                changed.append(Stored(Card(document), last._replace(revision=last.revision + 1)))
                self._write(connection, seq, actor, action, changed[-1].row, _encoded(document))
            idempotency.keep(connection, reply())
            return changed

        def apply(changed: list[Stored]) -> None:
            for stored in changed:
                self._apply(stored)

        backlog = self.driver.backlog()
        self.commit(write, apply)
        self.driver.drive(backlog)

    def update(self, label: str | None, archived: bool | None, reply: Callable[[str, bool], Data]) -> None:
        """Rename, archive or bring back the board. None leaves a field as it is."""

        def write(connection: Connection, _seq: int) -> tuple[str, bool]:
            fields = label or self.label, self.archived if archived is None else archived
            boards.set_board(connection, self.id, *fields)
            idempotency.keep(connection, reply(*fields))
            return fields

        def apply(fields: tuple[str, bool]) -> None:
            self.label, self.archived = fields

        self.commit(write, apply)

    def check_active(self) -> None:
        """Refuse a change to an archived board. Call it inside a commit, which has caught up."""
        if self.archived:
            raise Conflict(f"board {self.id} is archived; bring it back to change it")

    def retrigger(self, card_id: str, reply: Data | None = None) -> None:
        def write(connection: Connection, seq: int) -> Stored:
            self.check_active()
            card, row = self.card(card_id)
            row = row._replace(run=row.run + 1, retriggered=row.run + 1)
            boards.set_card(connection, self.id, seq, row)
            if reply:
                idempotency.keep(connection, reply)
            return Stored(card, row)

        backlog = self.driver.backlog()
        self.commit(write, self._apply)
        self.driver.drive(backlog)

    def commit(self, write: Callable[[Connection, int], T], then: Callable[[T], object] = lambda _: None) -> T:
        """Catch up, and run `write` in a transaction that raises the board's seq. `then` applies it in memory."""
        with self._committing:
            with self.core.database.writing() as connection:
                seq = boards.next_seq(connection, self.id)
                self._reset_if_rewound(seq - 1)
                self._catch_up(seq - 1)
                result = write(connection, seq)
            with self.driver.locked():
                if self._seq < seq:
                    then(result)
                    self._seq = seq
        return result

    def catch_up(self, seq: int) -> bool:
        """Apply what other processes have written, up to the board's stored seq. Return whether there was any."""
        # Most often we are ahead only because an edit has come since `seq` was read.
        ours = self._seq
        if seq < ours and self._stored_seq() < ours:
            with self._committing:
                seq = self._stored_seq()
                self._reset_if_rewound(seq)
        if seq <= self._seq and self._unnotified is None:
            return False
        # Most often it is our own commit, which is about to be applied.
        with self._committing:
            behind = seq > self._seq
            self._catch_up(seq)
        return behind

    def set_generation(self, generation: int) -> None:
        """Lead in this generation, or with 0 follow. Either way, start from what the last leader saved."""
        with self._committing:
            if generation == self.driver.generation:
                return
            with self.core.database.reading() as connection:
                seq = boards.seq_of(connection, self.id) or 0
                # A leader does not read saved values, and its own may have been refused.
                saved = dict(boards.states_since(connection, self.id, -1)) if self.driver.generation else None
            self._catch_up(seq)
            self.driver.set_generation(generation, saved)

    def save(self) -> None:
        """Store the values that have changed, so that a restart, and other processes, show them."""
        driver, leadership = self.driver, self._leadership
        if not driver.needs_saving():
            return
        with driver.locked():
            generation, epoch, saved = driver.generation, self.epoch, driver.take_unsaved()

        def write(connection: Connection, seq: int) -> None:
            leadership.fence(connection, generation)
            # Values from before a redaction may hold what it erased.
            if epoch == self.epoch:
                boards.save_states(connection, self.id, seq, (one for one in saved.items() if self.has(one[0])))

        try:
            self.commit(write)
        except LostLeadership:
            leadership.poll()
        except BaseException:
            driver.mark_unsaved(saved)
            raise

    def _store(
        self,
        actor: Actor,
        card_id: str,
        old: Stored | None,
        result: Json | Removal,
        action: str,
        restart: bool,
        also: Callable[[Connection, int], object] | None,
    ) -> Stored:
        removed = isinstance(result, Removal)
        card = (old or self.card(card_id)).card if isinstance(result, Removal) else Card(result)
        definition = _encoded(card.document)

        def write(connection: Connection, seq: int) -> Stored:
            self.check_active()
            last = old.row if old else CardRow(card_id, 0, 0, 0, 0, True)
            if last.removed:
                moved = boards.revision_of(connection, self.id, card_id) != last.revision
            else:
                moved = self._cards.get(card_id) is not old
            if moved:
                raise _ConcurrentChange
            if last.removed and not removed and len(self._cards) >= limits.BOARD_CARDS:
                raise TooLarge(f"the board already has {limits.BOARD_CARDS} cards")
            place = seq if last.removed else last.place
            row = CardRow(card_id, place, last.revision + 1, last.run + restart, last.retriggered, removed)
            self._write(connection, seq, actor, action, row, definition)
            if also:
                also(connection, seq)
            return Stored(card, row)

        return self.commit(write, self._apply)

    def _write(
        self, connection: Connection, seq: int, actor: Actor, action: str, row: CardRow, definition: bytes
    ) -> None:
        version = boards.Version(row.revision, int(self.core.clock()), actor.person, actor.author, actor.via, action)
        boards.set_card(connection, self.id, seq, row)
        boards.add_version(connection, self.id, row.card_id, version, definition)

    def _stored_seq(self) -> int:
        with self.core.database.reading() as connection:
            return boards.seq_of(connection, self.id) or 0

    def _reset_if_rewound(self, seq: int) -> None:
        """If the database has gone back in time, have the next catch-up read everything, as after a redaction."""
        if seq < self._seq:
            self._seq, self.epoch = -1, log.Position(-1, "")

    def _catch_up(self, seq: int) -> None:
        after = self._seq
        if seq > after:
            self._read_changes(after, seq)
            self._unnotified = after if self._unnotified is None else self._unnotified
        if self._unnotified is not None:
            for follower in self.followers:
                follower(self._unnotified)
            self._unnotified = None

    def _read_changes(self, after: int, seq: int) -> None:
        driver = self.driver
        with self.core.database.reading() as connection:
            epoch = redactions.epoch(connection)
            after = after if epoch == self.epoch else -1
            own = boards.find(connection, self.id)
            changed = boards.cards_since(connection, self.id, after)
            saved = [] if driver.generation and epoch == self.epoch else boards.states_since(connection, self.id, after)
        if epoch != self.epoch:
            # Otherwise a card could be filled again from the graph, or the replies, of before the redaction.
            self.core.cache.catch_up()
        with driver.locked():
            if epoch != self.epoch:
                # After a redaction every card starts again. Watchers hear only of those whose ids are gone.
                gone = self._cards.keys() - {row.card_id for row, _ in changed}
                for card_id in self._cards:
                    driver.remove(card_id, notify=card_id in gone)
                for card_id in gone:
                    del self._cards[card_id]
                self.epoch = epoch
            for row, definition in changed:
                self._apply(Stored(Card(orjson.loads(definition) if definition else {"id": row.card_id}), row))
            driver.restore(saved)
            if own:
                self.label, self.archived = own.label, own.archived
            self._seq = seq

    def _apply(self, stored: Stored) -> None:
        """Put a stored card into memory. The caller holds the driver's lock, so `_cards` and the engine agree."""
        card, row = stored
        old = self._cards.get(card.id)
        # Another process may have removed and revived it since we last looked.
        if row.removed or (old and old.row.place != row.place):
            self.driver.remove(card.id, notify=row.removed)
        if row.removed:
            self._cards.pop(card.id, None)
        else:
            self._cards[card.id] = stored
            self.driver.put(card, Entry(*row[1:-1]))


def _encoded(document: Json) -> bytes:
    definition = orjson.dumps(document)
    if len(definition) > limits.CARD_BYTES:
        raise TooLarge(f"the card would have {len(definition)} bytes; the limit is {limits.CARD_BYTES}")
    return definition


def _check_revision(card_id: str, stored: Stored | None, revision: int | None) -> None:
    current = stored.row.revision if stored else 0
    if revision is not None and revision != current and not (revision == 0 and stored and stored.row.removed):
        message = f"card {card_id[:200]} is at revision {current}, not {revision}; read it again and retry"
        raise Conflict(message, revision=str(current))
