import importlib
import os
import pkgutil
import platform
import tempfile
from contextlib import closing
from pathlib import Path

import click

from tests.benchmarks import table, workloads
from tests.benchmarks.race import WORKLOADS, Bench, BenchmarkFailed
from tests.benchmarks.timing import time_in_turns
from tests.benchmarks.tools import environments
from tests.servers import ServerUnavailable

for module in pkgutil.iter_modules(workloads.__path__):
    importlib.import_module(f"{workloads.__name__}.{module.name}")

DEFAULTS = [name for name, workload in WORKLOADS.items() if workload.by_default]
OTHERS = [name for name in WORKLOADS if name not in DEFAULTS]


@click.command(epilog=f"Workloads: {', '.join(DEFAULTS)}. Only when named: {', '.join(OTHERS)}.")
@click.argument("names", metavar="[WORKLOAD]...", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option(
    "--scale",
    type=click.FloatRange(0, min_open=True),
    default=1.0,
    help="Multiply the numbers of rows. Targets are meant for 1.",
)
@click.option("--repeats", type=click.IntRange(1), default=3, help="Timed runs of each contender.")
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(["dq", *environments.PEERS]),
    help="Time just this tool; may be repeated.",
)
def main(names, scale, repeats, only):
    """Time dq beside its peers, and check that all give the same answers.

    Environments and data are kept in $DQ_BENCH_DIR, or else in .bench/. The exit is 1 if a tool
    breaks or disagrees; a missed target shows in the table only.
    """
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    click.echo(f"Whole processes on {machine}; median of {repeats} after a warm-up.\n")
    click.echo(table.HEADER)
    failed = []
    for name in names or DEFAULTS:
        try:
            run_workload(WORKLOADS[name], scale, repeats, only)
        except (BenchmarkFailed, ServerUnavailable) as problem:
            click.echo(f"{name} FAILED: {problem}", err=True)
            failed.append(name)
    if failed:
        raise click.ClickException(f"no figures for {', '.join(failed)}")


def run_workload(workload, scale, repeats, only):
    with tempfile.TemporaryDirectory(prefix="dq-bench-") as folder:
        bench = Bench(Path(folder), scale)
        with closing(workload.races(bench)) as races:
            for race in races:
                run_race(race, bench.folder, repeats, only)


def run_race(race, folder, repeats, only):
    chosen = [contender for contender in race.contenders if not only or contender.tool in only]
    for peer in {contender.tool for contender in chosen} - {"dq"}:
        environments.install(peer)
    timings = time_in_turns(chosen, folder, repeats)
    verdict = race.target(timings[0], timings[1:]) if race.contenders[0] in chosen else None
    for line in table.lines(race.title, timings, verdict):
        click.echo(line)


if __name__ == "__main__":
    main()
