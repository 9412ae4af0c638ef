"""What a cell of text looks like: a number, a date, a missing value or words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from garbf.errors import InputError

_MARKS = ". .. ... - -- --- – — ? : * ** *** **** ***** #n/a #div/0! #value! #ref! #num! #name? #null! \\n"
_WORDS = "na n/a n.a. <na> nan -nan nat nd null none nil unknown unavailable missing"
MISSING = frozenset(["", *_MARKS.split(), *_WORDS.split()])
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The start of a month's name, without accents, in English or a neighbouring language.
_MONTH_NAMED = dict(zip(MONTHS, MONTHS, strict=True))
_MONTH_NAMED |= {
    "ene": "jan",
    "gen": "jan",
    "fev": "feb",
    "mrz": "mar",
    "mrt": "mar",
    "avr": "apr",
    "abr": "apr",
}
_MONTH_NAMED |= {
    "mai": "may",
    "mag": "may",
    "mei": "may",
    "juin": "jun",
    "giu": "jun",
    "juil": "jul",
    "lug": "jul",
}
_MONTH_NAMED |= {"aou": "aug", "ago": "aug", "set": "sep", "okt": "oct", "ott": "oct", "out": "oct"}
_MONTH_NAMED |= {"dez": "dec", "dic": "dec"}
CLOCK = (
    r"\d{1,2}(?:(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d(?:\.\d+)?)"
    "(?:[ \u00a0\u202f]*[AaPp][Mm])?| *[AaPp][Mm])"
    r"\s*(?:Z|UTC|[A-Z]{2,3}T)?\s*(?:[+-]\d\d(?::?\d\d)?)?"
)
_MONTH = rf"(?:{'|'.join(_MONTH_NAMED)})[a-z]*\.?"
_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-−]?(?:(?:\d{1,3}(?:[,.'’\s]\d{2,3})*[,.'’\s]\d{3}|\d+)(?:[.,]\d*)?|[.,]\d+)"
    r"(?:[ed][-+]?\d+)?\s?(?:[%$€£¥]|°[cf]?)?[-)]?|[-+]?inf(?:inity)?",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?:[a-z]{3,9},?\s+)?(?:\d{1,4}[-/.年]\s?\d{1,2}[-/.月]\s?\d{1,4}日?|\d{4}[-/年]\d\d?月?|\d\d?/\d{4}|\d\d-\d{4}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th|\.)?[-/\s]?)?{_MONTH}[-/,\s]*\d{{1,4}}(?:st|nd|rd|th)?(?:,?[-/\s]\d{{2,4}})?"
    rf"|\d{{4}}[-/\s]?(?:[qmw]\d\d?|{_MONTH})|q[1-4][-/\s]?\d{{4}}|\d{{8}}(?=[T\s]))"
    r"(?:(?:[T\s,_:@]+| at )\d[\d:.,\s+-]*(?:[a-z]{1,4}[\d:\s+-]*){0,2}(?:[(\[].*)?)?",
    re.IGNORECASE,
)


class Kind(Enum):
    EMPTY = auto()
    NUMBER = auto()
    DATE = auto()
    CLOCK = auto()
    TEXT = auto()


class CellError(InputError):
    """A cell that cannot be read. Whoever knows the cell's place in the file adds it."""

    def __init__(self, problem: str, index: int) -> None:
        super().__init__(problem)
        self.index = index


@lru_cache(1 << 12)
def kind_of(cell: str) -> Kind:
    cell = unaccented(cell[:100]).strip()
    if cell.lower() in MISSING:
        return Kind.EMPTY
    if _NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if _DATE.fullmatch(cell):
        return Kind.DATE
    return Kind.CLOCK if re.fullmatch(CLOCK, cell) else Kind.TEXT


def unaccented(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def month_named(word: str) -> str | None:
    """The entry of `MONTHS` that a word such as Sept or März stands for."""
    word = unaccented(word).strip().lower()
    return _MONTH_NAMED.get(word[:4]) or _MONTH_NAMED.get(word[:3])


def usual_kind(cells: Iterable[str]) -> Kind:
    """The kind of most of the cells that are not missing. Words lose a tie."""
    counts = Counter(map(kind_of, cells))
    del counts[Kind.EMPTY]
    return max(counts, key=lambda kind: (counts[kind], kind is not Kind.TEXT), default=Kind.EMPTY)


def words(name: str) -> list[str]:
    """The words of a column's name in lower case, less any unit in brackets."""
    bare = re.sub(r"[(\[].*", "", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).lower())


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, quoted so that control characters stay harmless."""
    shown = [repr(name[:60] if isinstance(name, str) else name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
