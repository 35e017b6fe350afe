"""Regular expressions for plain numbers and for ISO 8601 dates and times.

They are unanchored, and mean the same to RE2, PostgreSQL and Python.
"""

NUMBER = r"[+-]?([0-9]+(?:[.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]+)?"

DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
CLOCK = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
ZONE = r" ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)"
TIME = rf"{DATE}([T ]{CLOCK}({ZONE})?)?"
