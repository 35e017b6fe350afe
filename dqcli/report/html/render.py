"""Renders a page as one HTML file, with its styles and script inline."""

from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dqcli.model.display import plural, printable
from dqcli.report import html
from dqcli.report.html.entries import time_text
from dqcli.report.html.page import Page


def render_page(page: Page) -> Iterator[str]:
    """Render a page in chunks, so that a large one is never whole in memory."""
    style, script = (_asset(name) for name in ("page.css", "page.js"))
    # Even if a value escaped its quotes, this policy would let it run and fetch nothing.
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = _templates().get_template("page.html")
    return template.generate(page=page, policy=policy, style=style, script=script)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(html.__name__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    templates.filters.update(plural=plural, time_text=time_text, grouped="{:,}".format)
    return templates


def _as_text(value: object) -> object:
    """Escape control characters: a browser obeys bidirectional overrides and hides the rest."""
    return printable(value) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup((files(html) / "assets" / name).read_text(encoding="utf-8"))


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
