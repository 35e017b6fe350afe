"""Regular expressions for text that contains an e-mail address, URL, card number or SSN."""


def _anywhere(pattern: str) -> str:
    return rf"(?s).*\b(?:{pattern}).*"


_AREA = r"(?:00[1-9]|0[1-9]\d|[1-578]\d\d|6[0-57-9]\d|66[0-57-9])"
_GROUP = r"(?:0[1-9]|[1-9]\d)"
_SERIAL = r"(?:000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d{3})"

EMAIL = _anywhere(r"[\w.%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
URL = _anywhere(r"(?i:https?|ftp)://[^\s/?#.]")
# Sixteen digits in groups of four, or American Express's fifteen.
CARD = _anywhere(r"(?:[2-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b")
# The United States issues no part that is all zeros, and no area 666 or above 899.
SOCIAL_SECURITY = _anywhere(rf"{_AREA}[ -]?{_GROUP}[ -]?{_SERIAL}\b")
