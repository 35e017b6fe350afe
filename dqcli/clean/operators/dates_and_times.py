"""Dates and times of day that are written in another way than their column's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import product
from typing import Annotated

from dqcli.clean.dates import ISO_FORMS, bare_date, forms_like, forms_of, parse
from dqcli.clean.operators.base import (
    LOSSLESS,
    Operator,
    OperatorContext,
    Proposals,
    rewrites,
    valid_sample,
    values_present,
)
from dqcli.clean.scoring.validity import Validity
from dqcli.clean.table import TextColumn
from dqcli.model.keys import doc

_CLOCK = re.compile(
    r"(?<![\d:+-])(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?![\d:])"
    r"\s?((?P<half>[aApP])(\.? ?[mM]|(?![a-z]))|(?P<noon>noon))?"
)
_HALVES = ("a.m.", "am", "AM", "A.M.", "a", "A")
_MODELS = 20
_YEARS_BEYOND = 10
_SAME = "the same {} as the column writes it"

Writer = Callable[[datetime], str]


class ReformatTimes(Operator, frozen=True):
    """Rewrites an invalid date or time of day as the column's valid ones are written."""

    formats: Annotated[
        tuple[str, ...], doc("strptime formats to read dates by; by default the common ones.")
    ] = ()

    name = "times"
    is_local = True

    def propose(
        self, context: OperatorContext, column: TextColumn, setting: None
    ) -> Iterator[Proposals]:
        validity = context.quality.validity[column.name]
        invalid = values_present(column, validity.is_invalid() & ~validity.is_missing())
        if not invalid:
            return
        models = valid_sample(validity, _MODELS)
        yield rewrites(column, _clocks(invalid, models, validity), _SAME.format("time"), LOSSLESS)
        changes = self._dates(invalid, models, validity)
        yield rewrites(column, changes, _SAME.format("date"), LOSSLESS)

    def _dates(
        self, invalid: dict[int, str], models: list[str], validity: Validity
    ) -> Iterator[tuple[int, str]]:
        """Cells of one shape are read alike, so one that settles day and month settles them all."""
        by_shape: dict[str, dict[int, str]] = defaultdict(dict)
        for code, text in invalid.items():
            if bare := text.strip() if self.formats else bare_date(text):
                by_shape[_shape(bare)][code] = bare
        writers = _date_writers(models, validity) if by_shape else []
        years = [m.year for text in models for form in writers[:1] if (m := parse(text, form))]
        for texts in by_shape.values() if writers else ():
            for form in self._readings([*texts.values()]):
                for code, text in texts.items():
                    moments = _centuries(parse(text, form), form, years)
                    yield from (
                        (code, new) for m in moments for new in _write(m, writers, validity)
                    )

    def _readings(self, texts: list[str]) -> list[str]:
        """The formats that read the most texts."""
        forms = self.formats or forms_like(texts[:5])
        read = {form: sum(bool(parse(text, form)) for text in texts[:500]) for form in forms}
        best = [form for form, count in read.items() if count == max(read.values())]
        return best[:1] if self.formats else best


def _shape(text: str) -> str:
    return re.sub(r"[^\W\d]{3,}", "a", re.sub(r"\d\d?", "0", text))


def _centuries(moment: datetime | None, form: str, years: list[int]) -> list[datetime]:
    """A year of two digits is in the century that puts it among the column's own."""
    if not (moment and years and "%y" in form):
        return [moment] if moment else []
    margin = (max(years) - min(years)) // 4 + _YEARS_BEYOND
    near = range(min(years) - margin, max(years) + margin + 1)
    dated = (f"{year}{moment:-%m-%d %H:%M:%S}" for year in near if year % 100 == moment.year % 100)
    return [found for text in dated if (found := parse(text, "%Y-%m-%d %H:%M:%S"))]


def _date_writers(models: list[str], validity: Validity) -> list[str]:
    """The formats that valid cells are written in; with none of those, the first that is valid."""
    stated = validity.column.notation.dates
    if models:
        return forms_of(models, stated)
    forms = (*stated, *ISO_FORMS)
    return [form for form in forms if validity.accepts(datetime(2001, 2, 3).strftime(form))][:1]


def _write(moment: datetime, forms: list[str], validity: Validity) -> Iterator[str]:
    """Never without a time of day that it has."""
    for form in forms:
        text = moment.strftime(form)
        if validity.accepts(text) and parse(text, form) == moment:
            yield text


def _clocks(
    invalid: dict[int, str], models: list[str], validity: Validity
) -> Iterator[tuple[int, str]]:
    if not any(":" in text for text in invalid.values()):
        return
    moments = [(text, _times_of_day(text)[:1]) for text in models]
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
    """What the one time in a text may be: with no a.m. or p.m., `7:30` is either."""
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
