"""Reformats dates and times of day to their column's format."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import product
from typing import Annotated

from dqcli.commands.clean.operators.base import LOSSLESS, Operator, Proposals, RoundState, rewrites
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.table import TextColumn
from dqcli.model.yaml_keys import doc
from dqcli.parsing.date_guessing import ISO_FORMS, bare_date, forms_like, forms_of, parse

_CLOCK = re.compile(
    r"(?<![\d:+-])(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?![\d:])"
    r"\s?((?P<half>[aApP])(\.? ?[mM]|(?![a-z]))|(?P<noon>noon))?"
)
_HALVES = ("a.m.", "am", "AM", "A.M.", "a", "A")
_SAMPLE = 20
_YEARS_BEYOND = 10
_SAME = "the same {} as the column writes it"

Writer = Callable[[datetime], str]
Rewrites = Iterator[tuple[int, str]]


class ReformatTimes(Operator, frozen=True):
    """Rewrites an invalid date or time of day in the format of the column's valid ones."""

    formats: Annotated[
        tuple[str, ...], doc("strptime formats to read dates by; by default the common ones.")
    ] = ()

    name = "times"
    is_local = True

    def propose(self, state: RoundState, column: TextColumn, setting: None) -> Iterator[Proposals]:
        validity = state.quality.validity[column.name]
        invalid = validity.invalid_texts()
        if not invalid:
            return
        examples = validity.sample(_SAMPLE)
        yield rewrites(column, _clocks(invalid, examples, validity), _SAME.format("time"), LOSSLESS)
        changes = self._dates(invalid, examples, validity)
        yield rewrites(column, changes, _SAME.format("date"), LOSSLESS)

    def _dates(self, invalid: dict[int, str], examples: list[str], validity: Validity) -> Rewrites:
        """Yield (code, new text). Cells of one layout share a format, and so a day-month order."""
        by_shape: dict[str, dict[int, str]] = defaultdict(dict)
        for code, text in invalid.items():
            if bare := text.strip() if self.formats else bare_date(text):
                by_shape[_shape(bare)][code] = bare
        outputs = _output_formats(examples, validity) if by_shape else []
        years = [m.year for text in examples for form in outputs[:1] if (m := parse(text, form))]
        for texts in by_shape.values() if outputs else ():
            for form in self._input_formats([*texts.values()]):
                for code, text in texts.items():
                    for moment in _centuries(parse(text, form), form, years):
                        yield from ((code, new) for new in _write(moment, outputs, validity))

    def _input_formats(self, texts: list[str]) -> list[str]:
        """Return the formats that parse the most texts."""
        forms = self.formats or forms_like(texts[:5])
        read = {form: sum(bool(parse(text, form)) for text in texts[:500]) for form in forms}
        best = [form for form, count in read.items() if count == max(read.values())]
        return best[:1] if self.formats else best


def _shape(text: str) -> str:
    """Return a date's layout: `3 March 2024` has the shape `0 a 00`."""
    return re.sub(r"[^\W\d]{3,}", "a", re.sub(r"\d\d?", "0", text))


def _centuries(moment: datetime | None, form: str, years: list[int]) -> list[datetime]:
    """Expand a two-digit year to each century that puts it near the column's own years."""
    if not (moment and years and "%y" in form):
        return [moment] if moment else []
    margin = (max(years) - min(years)) // 4 + _YEARS_BEYOND
    near = range(min(years) - margin, max(years) + margin + 1)
    dated = (f"{year}{moment:-%m-%d %H:%M:%S}" for year in near if year % 100 == moment.year % 100)
    return [found for text in dated if (found := parse(text, "%Y-%m-%d %H:%M:%S"))]


def _output_formats(examples: list[str], validity: Validity) -> list[str]:
    """Return the formats of the valid cells or, if there are none, the first valid format."""
    stated = validity.column.format.dates.formats
    if examples:
        return forms_of(examples, stated)
    forms = (*stated, *ISO_FORMS)
    return [form for form in forms if validity.accepts(datetime(2001, 2, 3).strftime(form))][:1]


def _write(moment: datetime, forms: list[str], validity: Validity) -> Iterator[str]:
    """Yield the valid renderings of a time that lose no part of it."""
    for form in forms:
        text = moment.strftime(form)
        if validity.accepts(text) and parse(text, form) == moment:
            yield text


def _clocks(invalid: dict[int, str], examples: list[str], validity: Validity) -> Rewrites:
    """Yield (code, new text) for times of day, in the style that most valid cells use."""
    if not any(":" in text for text in invalid.values()):
        return
    moments = [(text, _times_of_day(text)[:1]) for text in examples]
    write = max(
        _clock_writers(),
        key=lambda write: (
            sum(write(moment) == text for text, found in moments for moment in found),
            validity.accepts(write(datetime.min.replace(hour=13))),
        ),
    )
    for code, text in invalid.items():
        yield from ((code, new) for new in map(write, _times_of_day(text)) if validity.accepts(new))


def _times_of_day(text: str) -> list[datetime]:
    """Return the readings of the one time in a text: `7:30` may be a.m. or p.m."""
    if len(found := [*_CLOCK.finditer(text)]) != 1:
        return []
    clock = found[0]
    hours = [hour := int(clock["hour"])]
    if clock["half"] and hour <= 12:
        hours = [hour % 12 + 12 * (clock["half"] in "pP")]
    elif not clock["noon"] and hour <= 12 and not clock["hour"].startswith("0"):
        hours.append((hour + 12) % 24)
    return [datetime.min.replace(hour=hour, minute=int(clock["minute"])) for hour in hours]


def _clock_writers() -> Iterator[Writer]:
    def twelve(width: int, gap: str, morning: str) -> Writer:
        halves = (morning, morning.replace("a", "p").replace("A", "P"))
        return lambda t: f"{t.hour % 12 or 12:0{width}}:{t.minute:02}{gap}{halves[t.hour >= 12]}"

    yield lambda t: f"{t.hour:02}:{t.minute:02}"
    yield lambda t: f"{t.hour}:{t.minute:02}"
    yield from (twelve(*style) for style in product((1, 2), (" ", ""), _HALVES))
