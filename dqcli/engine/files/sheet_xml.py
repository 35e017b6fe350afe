"""What calamine does not tell about a sheet: its size before loading, and its error cells."""

import re
from pathlib import Path
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from dqcli.engine.files.workspace import Workspace

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 20_000_000

_FILLED_CELL = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>/]*>')
_ERROR_CELL = re.compile(rb'<(?:\w+:)?c( [^>]*\bt="e"[^>/]*>)(?:(?!c>).)*?v>(#[^<]*)', re.DOTALL)


def check_unpacked_size(work: Workspace, path: Path) -> None:
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise work.error(path, f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, the limit.")


def sheet_xml(path: Path, name: str) -> bytes:
    with ZipFile(path) as archive:
        return archive.read(sheet_member(archive, name))


def sheet_member(archive: ZipFile, name: str) -> str:
    """The name of the sheet's XML in the archive."""
    try:
        sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        [sheet] = (sheet for sheet in sheets if sheet.get("name") == name)
        [link_id] = (value for key, value in sheet.items() if key.endswith("}id"))
        [target] = (link.attrib["Target"] for link in links if link.get("Id") == link_id)
        return archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}").filename
    except (KeyError, ValueError, ParseError) as error:
        raise BadZipFile(f"its list of sheets is damaged ({error})") from error


def check_area(work: Workspace, path: Path, xml: bytes) -> None:
    """Refuse a sheet with a far-off cell: calamine makes room for every cell before it."""
    letters, last_row = {b"A"}, b"1"
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        last_row = cell[2]
    if int(last_row) * max(map(column_number, letters)) > MAX_CELLS:
        raise work.error(path, f"the sheet spans more than {MAX_CELLS:,} cells, the limit.")


def error_cells(xml: bytes) -> dict[tuple[int, int], str]:
    """Cells such as `#DIV/0!` by row and column from 0. Calamine gives them as empty."""
    cells = _ERROR_CELL.findall(xml) if b't="e"' in xml else []
    return {
        (int(place[2]) - 1, column_number(place[1]) - 1): text.decode(errors="replace")
        for attributes, text in cells
        if (place := _FILLED_CELL.search(attributes))
    }


def column_number(letters: bytes) -> int:
    digits = (letter - ord("A") + 1 for letter in reversed(letters))
    return sum(digit * int(26**power) for power, digit in enumerate(digits))
