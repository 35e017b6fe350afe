"""Each peer's own Python environment, made with uv on first use."""

import subprocess
import sys

import click

from tests.benchmarks.cache import location

# pointblank needs importlib-resources, and Ibis needs packaging, though neither declares it.
POINTBLANK = ["pointblank==1.1.1", "importlib-resources"]
IBIS = ["ibis-framework[postgres]==12.0.0", "psycopg[binary]", "packaging"]
POLARS = "polars==2.2.0"
PEERS = {
    "soda": ["soda-duckdb==4.28.0", "soda-postgres==4.28.0", "duckdb==2.0.1"],
    "pointblank": [*POINTBLANK, POLARS],
    # Apart, so that pointblank on files never pays for importing pandas and Ibis.
    "pointblank-ibis": [*POINTBLANK, POLARS, *IBIS],
    "dataframely": ["dataframely==3.1.2", POLARS],
}


def program(peer, name="python"):
    return _folder(peer) / "bin" / name


def install(peer):
    done = _folder(peer) / "installed"
    if done.exists():
        return
    click.echo(f"Installing {peer}", err=True)
    _uv("venv", "--clear", "--python", sys.executable, _folder(peer))
    _uv("pip", "install", "--compile-bytecode", "--python", program(peer), *PEERS[peer])
    done.touch()


def _folder(peer):
    return location(peer, repr((PEERS[peer], sys.version_info[:2])))


def _uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)
