"""Learns templates such as 000-AA from a column's valid texts, and fits other texts to them."""

import re
from collections import Counter
from functools import cache, partial
from itertools import accumulate
from string import digits

from rapidfuzz.distance import Levenshtein

from dqcli.commands.clean.error_model.error_types import edit_script, is_near

_MAX_TEMPLATES = 12
_MAX_EDITS = 3
_DIGIT, _UPPER, _LOWER = "\x01", "\x02", "\x03"
_SLOTS = _DIGIT + _UPPER + _LOWER
_NUMERALS = str.maketrans(dict.fromkeys(digits, _DIGIT))
_MARK = re.compile(r"[\W_]")
_SHAPE_MARK = re.compile(rf"[^\w{_SLOTS}]|_")
_AS_A_FLOAT = re.compile(r"^(\d+)\.0$")

Script = list[tuple[str, int, str]]
"""Edits from last to first, each as (operation, index, the template's character)."""


class Templates:
    """The commonest templates: texts with slots for digits, and for letters if those vary."""

    def __init__(self, texts: list[str]) -> None:
        self.has_fixed_letters = True
        common = Counter(map(self.of, texts)).most_common(_MAX_TEMPLATES)
        if sum(count for _, count in common if count > 1) < 0.8 * len(texts):
            self.has_fixed_letters = False
            common = Counter(map(self.of, texts)).most_common(_MAX_TEMPLATES)
        self.common = [template for template, _ in common]
        self.are_of_words = len(common) > 1 and all(
            _LOWER in template
            and _DIGIT not in template
            and not _SHAPE_MARK.search(template.replace(" ", ""))
            for template in self.common[:3]
        )
        self._scripts = cache(partial(_scripts, self.common))

    def of(self, text: str) -> str:
        """Return a text's own template."""
        template = text.translate(_NUMERALS)
        if self.has_fixed_letters:
            return template
        return "".join(_UPPER if c.isupper() else _LOWER if c.islower() else c for c in template)

    def repunctuated(self, text: str, *, may_pad: bool) -> list[str]:
        """Return the text with each template's punctuation, or padded with leading zeros."""
        text = _AS_A_FLOAT.sub(r"\1", text)
        bare = _MARK.sub("", text)
        own, forms = self.of(bare), []
        for template in self.common:
            if _SHAPE_MARK.sub("", template) == own and _same_groups(self.of(text), template):
                rest = iter(bare)
                filled = (next(rest) if c.isalnum() or c in _SLOTS else c for c in template)
                forms.append("".join(filled))
        if not self.common:
            forms.append(bare)
        if may_pad and text.isdigit() and len(self.common) == 1:
            forms.append(text.zfill(min(len(self.common[0]), len(text) + 2)))
        return forms

    def edited(self, text: str) -> list[str]:
        """Return the nearest texts that fit a template, with rivals that guess one digit."""
        edited = [_edit(text, script) for script in self._scripts(self.of(text))]
        swapped = [text[:at] + text[at : at + 2][::-1] + text[at + 2 :] for at in range(len(text))]
        forms = [form for form in edited if not set(form) & set(_SLOTS)]
        forms += [form for form in swapped if self.of(form) in self.common]
        open_forms = [form for form in edited if forms and form.count(_DIGIT) == 1]
        return forms + [form.replace(_DIGIT, digit) for form in open_forms for digit in digits]


def _same_groups(template: str, other: str) -> bool:
    """Whether punctuation splits both compatibly: 19/11/2023 must not become 1911-20-23."""
    groups = (filter(None, _SHAPE_MARK.split(each)) for each in (template, other))
    cuts, its = (set(accumulate(map(len, each))) for each in groups)
    return cuts <= its or its <= cuts


def _scripts(templates: list[str], own: str) -> list[Script]:
    """Return the edit scripts from a template to the nearest of the common ones."""
    distance = {template: Levenshtein.distance(own, template) for template in templates}
    least = min(distance.values(), default=0)
    scripts = []
    for template in templates:
        length = max(len(template), len(own))
        if 0 < distance[template] == least <= _MAX_EDITS and is_near(least, length):
            edits = edit_script(own, template)
            if [tag for tag, _, _ in edits] == ["delete"]:
                # Any character of a run may be the extra one.
                places = [at for at in range(len(own)) if own[:at] + own[at + 1 :] == template]
                scripts += [[("delete", at, "")] for at in places]
            else:
                scripts.append([(tag, at, template[to : to + 1]) for tag, at, to in edits[::-1]])
    return scripts


def _edit(text: str, script: Script) -> str:
    for tag, at, character in script:
        added = "" if tag == "delete" else character
        rest = text[at:] if tag == "insert" else text[at + 1 :]
        text = text[:at] + added + rest
    return text
