"""Keeps passwords and tokens out of text that is about to be shown or stored."""

import re
from itertools import chain, count
from urllib.parse import quote, unquote

_SECRET_WORDS = (
    r"pass|pwd|secret|token|credential|salt"
    r"|(?:api|access|private|crypt|cryption|signing|hmac|aes|pgp)_?key"
)
_URL_PASSWORD = re.compile(r"://[^:/@]*:(.+)@")
_URL_PARAMETER = re.compile(rf"(?i)(?:{_SECRET_WORDS})\w*(?:=|%3D)([^&;]+)")


def is_secret_name(name: str) -> bool:
    return re.search(_SECRET_WORDS, name, re.IGNORECASE) is not None


def is_secret_argument(name: str) -> bool:
    """Whether a connect argument or HTTP header holds a secret, and not a path to one."""
    is_secret = is_secret_name(name) or re.search(r"(?i)(auth|authorization|cookie|key)$", name)
    return bool(is_secret) and not re.search(r"(?i)(file|path|dir|ur[il])$", name)


def with_secrets_as_variables(url: str) -> str:
    """Replace a URL's secrets with `${DQ_PASSWORD}`, `${DQ_SECRET}`, `${DQ_SECRET_2}`..."""

    def as_variable(found: re.Match[str], name: str) -> str:
        own = re.fullmatch(r"\$\{(\w+)(:-.*)?\}", found[1])
        start, end = (place - found.start() for place in found.span(1))
        return f"{found[0][:start]}${{{own[1] if own else name}}}{found[0][end:]}"

    names = chain(["DQ_SECRET"], (f"DQ_SECRET_{number}" for number in count(2)))
    url = _URL_PASSWORD.sub(lambda found: as_variable(found, "DQ_PASSWORD"), url)
    return _URL_PARAMETER.sub(lambda found: as_variable(found, next(names)), url)


class Secrets:
    """The secrets seen so far, which `hide` replaces with `***`."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def add(self, secret: str) -> None:
        spellings = (secret, unquote(secret), quote(secret, safe=""))
        self._known |= {spelling.strip() for spelling in spellings} - {""}

    def add_from_url(self, url: str) -> None:
        for secret in _URL_PASSWORD.findall(url) + _URL_PARAMETER.findall(url):
            self.add(secret)

    def hide(self, text: str) -> str:
        for secret in sorted(self._known, key=len, reverse=True):
            pattern = _pattern(secret)
            # A very short password would otherwise hide parts of ordinary words.
            text = re.sub(pattern if len(secret) > 5 else rf"(?<!\w){pattern}(?!\w)", "***", text)
        return text


def _pattern(secret: str) -> str:
    """Match a secret also where SQL has doubled its marks, or a message has joined its lines."""
    return r"\s+".join(
        re.sub(r"""(['"%]|\\\\)\1*""", r"(?:\1)+", re.escape(word)) for word in secret.split()
    )
