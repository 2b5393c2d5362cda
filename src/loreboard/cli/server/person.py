"""`loreboard person`: add, list and offboard people on the server's own machine."""

from collections.abc import Iterator
from pathlib import Path

import click

from loreboard.cli.options import home_option
from loreboard.cli.tables import print_table
from loreboard.cli.terminal import echo_json, echo_text
from loreboard.model.api.people import ADD_PERSON, LIST_PEOPLE, OFFBOARD_PERSON, Offboarded
from loreboard.model.node import plain_identity
from loreboard.runtime.opening import open_home
from loreboard.services.auth.identity import OPERATOR
from loreboard.services.dispatch import perform

_json_option = click.option("--json", "as_json", is_flag=True, help="Print what the admin route returns.")


@click.group()
def person() -> None:
    """Add, list and offboard people."""


@person.command()
@home_option
@click.argument("person_id", metavar="[ID]", default="")
@click.option("--name", default="", help="Required for a new person.")
@click.option("--email", default="", help="Required for a new person.")
@click.option("--role", "roles", multiple=True, help="A label, which grants nothing. May be repeated.")
@click.option("--admin", is_flag=True, help="Also make them an admin.")
def add(home: Path | None, person_id: str, **fields: object) -> None:
    """Add a person, or bring back one who was offboarded, and print their id.

    Without an ID, one is made from the name.
    """
    with open_home(home) as core:
        added = perform(core, OPERATOR, ADD_PERSON, {"id": person_id, **fields})
    click.echo(added.id)
    click.echo(f"To give them a token: loreboard token mint --person {added.id}", err=True)


@person.command("list")
@home_option
@_json_option
def list_(home: Path | None, as_json: bool) -> None:
    """List people, with how many tokens each has in force."""
    with open_home(home) as core:
        listed = perform(core, OPERATOR, LIST_PEOPLE, {})
    if as_json:
        echo_json(listed.model_dump(mode="json"))
        return
    rows = [("ID", "NAME", "EMAIL", "TOKENS", "STANDING")]
    for one in listed.people:
        standing = f"offboarded {one.offboarded}" if one.offboarded else "admin" if one.is_admin else "member"
        rows.append((one.id, one.name, one.email or "-", str(one.tokens), standing))
    print_table(rows)


@person.command()
@home_option
@click.argument("person_id", metavar="ID")
@click.option("--reassign", default="", metavar="PERSON", help="Who takes over.  [default: nobody]")
@_json_option
def offboard(home: Path | None, person_id: str, reassign: str, as_json: bool) -> None:
    """End all of a person's access, and hand over or drop their open work and stewardships."""
    with open_home(home) as core:
        done = perform(core, OPERATOR, OFFBOARD_PERSON, {"id": person_id, "reassign": reassign})
        admin_left = any(one.is_admin for one in perform(core, OPERATOR, LIST_PEOPLE, {}).people)
    if as_json:
        echo_json(done.model_dump(mode="json"))
    else:
        echo_text("\n".join(_report(done)))
    if done.admin_removed and not admin_left:
        click.echo("No admin is left. To make one: loreboard token mint --person ID --admin", err=True)
    if done.refused:
        raise click.ClickException("their access has ended, but some edits were refused; run this again to retry those")


def _report(done: Offboarded) -> Iterator[str]:
    if done.changed:
        yield f"Offboarded {done.id}"
        yield f"  tokens revoked: {done.tokens_revoked}; OAuth grants revoked: {done.oauth_grants_revoked}"
    else:
        yield f"{done.id} is already offboarded, and nothing changed"
    if done.admin_removed:
        yield "  admin removed"
    yield from (f"  lease released: {node_id}" for node_id in done.leases_released)
    yield from (f"  step released: {one.step} of {one.run_id}" for one in done.steps_released)
    handed_over = {
        "stewardship": done.stewardships,
        "assignment": done.assignments,
        "routing": done.rerouted,
        "review": done.reviews,
    }
    for what, moves in handed_over.items():
        yield from (f"  {what} of {moved.id}: {f'now {moved.to}' if moved.to else 'dropped'}" for moved in moves)
    if any(moved.to is None for moves in handed_over.values() for moved in moves):
        yield f"To hand over what was dropped: loreboard person offboard {done.id} --reassign PERSON"
    yield from (f"  refused: {one.id}: {plain_identity(one.reason)}" for one in done.refused)
