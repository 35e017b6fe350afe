"""Reads from a sheet's XML what calamine does not tell: its size, and its error cells."""

import re
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from dqcli.io.formats.context import ReadContext

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 20_000_000

_TOO_LARGE = f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, the limit."
_FILLED_CELL = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>/]*>')
_ERROR_CELL = re.compile(rb'<(?:\w+:)?c( [^>]*\bt="e"[^>/]*>)(?:(?!c>).)*?v>(#[^<]*)', re.DOTALL)


def check_unpacked_size(context: ReadContext, path: Path) -> None:
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise context.error(path, _TOO_LARGE)


def sheet_xml(context: ReadContext, path: Path, name: str) -> bytes:
    """Return a sheet's XML. Raise if calamine would need more memory than the limits allow."""
    with ZipFile(path) as archive:
        xml = archive.read(sheet_member(archive, name))
        lists = (one for one in archive.namelist() if one.lower().endswith("sharedstrings.xml"))
        strings = b"".join(map(archive.read, lists))
    if _spans_too_much(xml):
        raise context.error(path, f"the sheet spans more than {MAX_CELLS:,} cells, the limit.")
    if _repeats_too_much(xml, strings):
        raise context.error(path, _TOO_LARGE)
    return xml


def sheet_member(archive: ZipFile, name: str) -> str:
    """Return the name of the sheet's XML in the archive."""
    try:
        sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        [sheet] = (sheet for sheet in sheets if sheet.get("name") == name)
        [link_id] = (value for key, value in sheet.items() if key.endswith("}id"))
        [target] = (link.attrib["Target"] for link in links if link.get("Id") == link_id)
        return archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}").filename
    except (KeyError, ValueError, ParseError) as error:
        raise BadZipFile(f"its list of sheets is damaged ({error})") from error


def _spans_too_much(xml: bytes) -> bool:
    """Tell whether the furthest cell is too far. Calamine allocates every cell before it."""
    columns = set(re.findall(rb' r="([A-Z]+)[0-9]+"[^>/]*>', xml))
    most_rows = MAX_CELLS // max(map(column_number, columns), default=1)
    far_rows = re.findall(rb' r="[A-Z]+([0-9]{%d,})"[^>/]*>' % len(str(most_rows)), xml)
    return max(map(float, far_rows), default=0) > most_rows


def _repeats_too_much(xml: bytes, strings: bytes) -> bool:
    """Tell whether shared strings expand too much. Calamine copies one into each cell."""
    sizes = list(map(len, re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", strings)))
    if max(sizes) * xml.count(b't="s"') <= MAX_UNPACKED_BYTES:
        return False
    uses = map(int, re.findall(rb' t="s"[^<]*<(?:\w+:)?v>([0-9]{1,9})<', xml))
    return sum(sizes[at] for at in uses if at < len(sizes)) > MAX_UNPACKED_BYTES


def error_cells(xml: bytes) -> dict[tuple[int, int], str]:
    """Return cells such as `#DIV/0!`, which calamine leaves empty, by row and column from 0."""
    cells = _ERROR_CELL.findall(xml) if b't="e"' in xml else []
    return {
        (int(place[2]) - 1, column_number(place[1]) - 1): text.decode(errors="replace")
        for attributes, text in cells
        if (place := _FILLED_CELL.search(attributes))
    }


def column_number(letters: bytes) -> int:
    digits = (letter - ord("A") + 1 for letter in reversed(letters))
    return sum(digit * int(26**power) for power, digit in enumerate(islice(digits, 9)))
