import click


@click.group()
def board() -> None:
    pass
