"""The verdicts of workflow steps, with their logs and whole results. The oldest go once it is full."""

from sqlalchemy import Column, Connection, Index, Table, bindparam, delete, func, insert, select, update
from sqlalchemy.types import BigInteger, Boolean, LargeBinary, Text

from loreboard.store.tables import Int64, metadata, required

JOURNAL_BYTES = 256 * 1024 * 1024
PAGE_ENTRIES = 100
PAGE_BYTES = 1024 * 1024

run_journal = Table(
    "run_journal",
    metadata,
    # The bytes ever written, up to and including this entry. So what to prune is one range, with no sum.
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    *required(Text, "run_id", "step"),
    Column("generation", Int64, nullable=False),
    # Whether the entry has the only copy of a result that an unfinished run may still read.
    Column("needed", Boolean, nullable=False),
    Column("entry", LargeBinary, nullable=False),
    Index("run_journal_by_run", "run_id", "generation"),
)

_C = run_journal.c
_OF_RUN = _C.run_id == bindparam("run")
_END = select(func.coalesce(func.max(_C.position), 0))
_ADD = insert(run_journal)
_PRUNE = delete(run_journal).where(_C.position <= bindparam("upto"), ~_C.needed)
_RELEASE_RUN = update(run_journal).where(_OF_RUN, _C.needed).values(needed=False)
_RELEASE_STEP = _RELEASE_RUN.where(_C.step == bindparam("name"))
_FIND = select(_C.entry).where(_OF_RUN, _C.generation == bindparam("lease")).order_by(_C.position.desc()).limit(1)


def add(connection: Connection, run_id: str, step: str, generation: int, entry: bytes, *, needed: bool) -> None:
    """Append an entry, and prune the oldest if the journal is full. The caller holds the write lock."""
    connection.execute(_RELEASE_STEP, {"run": run_id, "name": step})
    position = connection.execute(_END).scalar_one() + len(entry)
    row = {"run_id": run_id, "step": step, "generation": generation, "needed": needed, "entry": entry}
    connection.execute(_ADD, {"position": position, **row})
    if position > JOURNAL_BYTES:
        connection.execute(_PRUNE, {"upto": position - JOURNAL_BYTES})


def release(connection: Connection, run_id: str) -> None:
    """Allow a finished workflow run's entries to be pruned."""
    connection.execute(_RELEASE_RUN, {"run": run_id})


def find(connection: Connection, run_id: str, generation: int) -> bytes | None:
    entry: bytes | None = connection.execute(_FIND, {"run": run_id, "lease": generation}).scalar()
    return entry


def page(connection: Connection, run_id: str, step: str, after: int) -> tuple[list[bytes], int | None]:
    """Return the next entries, and the position to go on from if there are more."""
    due = select(_C.position, func.length(_C.entry)).where(_C.run_id == run_id, _C.position > after)
    if step:
        due = due.where(_C.step == step)
    sizes = connection.execute(due.order_by(_C.position).limit(PAGE_ENTRIES + 1)).all()
    chosen, room = [], PAGE_BYTES
    for position, size in sizes[:PAGE_ENTRIES]:
        if room > 0:
            chosen.append(position)
        room -= size
    entries = connection.scalars(select(_C.entry).where(_C.position.in_(chosen)).order_by(_C.position))
    return list(entries), chosen[-1] if len(sizes) > len(chosen) else None
