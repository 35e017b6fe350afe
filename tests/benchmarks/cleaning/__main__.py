from pathlib import Path

import click

from tests.benchmarks.cleaning import baselines, processes


@click.group()
def main():
    """Score and time the repair search. Each command prints a Markdown table."""


@main.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def public(folder):
    """The tables in FOLDER/*/ (dirty.csv, clean.csv, spec.yaml), as they are and freshly spoiled."""
    show(processes.public(folder))


@main.command()
@click.option("--seeds", default=3, help="Tables of each kind.")
def generated(seeds):
    """Generated tables, and an hourly series."""
    show(processes.generated(seeds))
    show(processes.series(seeds))


@main.command()
@click.argument("rows", nargs=-1, type=int)
def scale(rows):
    """Time and memory on 12 columns; by default at 100,000 and 1,000,000 rows."""
    show(processes.scale(rows or (100_000, 1_000_000)))


@main.command()
def search():
    """The search beside grid search and Optuna, and with each of its parts turned off."""
    show(baselines.beside_tuners())
    show(baselines.ablations())


def show(rows):
    for number, row in enumerate(rows):
        if not number:
            click.echo(f"| {' | '.join(row)} |\n|{' --- |' * len(row)}")
        click.echo(f"| {' | '.join(map(str, row.values()))} |")
    click.echo()


if __name__ == "__main__":
    main()
