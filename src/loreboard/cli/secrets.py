import click


@click.group()
def secret() -> None:
    pass
