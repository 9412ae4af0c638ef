"""Finds the table in the lines of a text file: its delimiter, its header, and where its rows start."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from garbf.errors import InputError
from garbf_jobs.data.cells import Kind, kind_of, usual_kind, words
from garbf_jobs.data.spec import DataSpec

NO_DELIMITER = "\x1f"
_COMMENTS = ("#", "%", "//", "```")
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|count|min|max)\b", re.I)
_UNIT = re.compile(r"[(\[].*[)\]]|.*[/°%].*|units?|.{0,3}", re.I)
_SAMPLE_CELLS = 10_000

Row = Sequence[str]


@dataclass(frozen=True)
class Frame:
    delimiter: str
    header: list[str]  # "" where a column has no name
    kinds: list[Kind]
    start: int  # the line of the first row, counted from 0
    skipped: list[str]  # the lines above it that are neither header nor comment

    def is_data(self, row: Row) -> bool:
        return _is_data(row, self.kinds)

    def is_footer(self, line: str, labels: set[str]) -> bool:
        """Whether a line at the end is no row. `labels` are first cells that rows are known to have."""
        row = split(line, self.delimiter)
        if len(self.kinds) == 1 and line.strip() and kind_of(row[0]) is Kind.EMPTY:
            return False
        if len(row) < len(self.kinds) and Kind.NUMBER not in map(kind_of, row):
            return True  # cut short within its time
        label = next((cell for cell in row if cell), "")
        return not self.is_data(row) or (label not in labels and bool(_SUMMARY.match(label)))


def is_comment(line: str) -> bool:
    """A spreadsheet's errors, such as #N/A, start like one."""
    return line.lstrip().startswith(_COMMENTS) and not re.match(r"\s*#(N/A|[A-Z/0]+[!?])", line)


def split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == " " else line.rstrip("\r\n")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def find_frame(lines: list[str], spec: DataSpec) -> Frame:
    live = [line for line in lines[spec.header or 0 :] if line.strip()]
    live = [line for line in live if not is_comment(line)] or live
    live = [line for line in live if re.search(r"\d", line)]
    if not live:
        raise InputError("it has no rows of numbers" if any(map(str.strip, lines)) else "it is empty")
    body = live[len(live) // 3 :]
    body = body[:: max(1, len(body) // 100, sum(map(len, body)) // (8 * _SAMPLE_CELLS))]
    delimiter = spec.delimiter or _delimiter(lines, body, spec)
    rows = [split(line, delimiter) for line in body]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda count: (widths[count], count))
    kinds = [usual_kind(column) for column in zip_longest(*rows, fillvalue="")][:width]
    if spec.header is not None:
        if spec.header > len(lines):
            raise InputError(f"`header` is {spec.header}, past the lines at the top of the file")
        header = split(lines[spec.header - 1].lstrip("#% "), delimiter) if spec.header else []
        return Frame(delimiter, _widen(header, kinds), kinds, spec.header, [])

    start = _first_row(lines, delimiter, kinds, rows)
    above = {at: split(lines[at], delimiter) for at in range(start) if re.search(r"\w", lines[at])}
    plain = [at for at in above if not is_comment(lines[at])]
    filled = sum(kind is not Kind.EMPTY for kind in kinds)
    candidates = [at for at in plain[-4:] if _could_name(above[at], filled, width, delimiter)]
    if candidates:
        chosen = max(candidates, key=lambda at: (not any(above[at][width:]), *_header_merit(above[at]), at))
        header = above[chosen]
        plain.remove(chosen)
        for at in set(candidates) & {chosen - 1, chosen + 1}:
            if both := _two_tiers(above[min(at, chosen)], above[max(at, chosen)], header):
                header = both
                plain.remove(at)
    else:
        comments = [lines[at] for at in above if at not in plain][-2:]
        header = _commented_header(comments, lines[start], delimiter, width)
    if width == 1 and candidates:
        start = max(above) + 1  # empty lines below the header are gaps
    return Frame(delimiter, _widen(header, kinds), kinds, start, [lines[at].strip() for at in plain])


def _delimiter(lines: list[str], body: list[str], spec: DataSpec) -> str:
    """The one that leaves most digits in cells that are numbers or dates."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\r\n"), re.I):
        return declared[1]
    if all(kind_of(line) is Kind.NUMBER for line in body) and _one_column(lines, body, spec):
        return NO_DELIMITER
    merits = {}
    for delimiter in "\t;|, ":
        rows = [split(line, delimiter) for line in body]
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows):
            ((width, usual),) = Counter(map(len, rows)).most_common(1)
            evenness = usual / len(rows)
            if delimiter == "\t" and evenness > 0.9:
                return delimiter
            cells = (cell for row in rows if evenness < 0.9 or len(row) == width for cell in row)
            readable = "".join(cell for cell in cells if kind_of(cell) is not Kind.TEXT)
            merits[delimiter] = (sum(map(str.isdigit, readable)), evenness)
            if delimiter == "," and any(_names_for(rows[-1], split(line, ",")) for line in lines[:20]):
                break  # spaces within cells can look like a better delimiter
    return max(merits, key=merits.__getitem__, default=NO_DELIMITER)


def _names_for(row: Row, names: Row) -> bool:
    return (
        len(names) == len(row) > 1
        and all(kind_of(name) is Kind.TEXT for name in names)
        and names[0][0] != "#"
    )


def _one_column(lines: list[str], body: list[str], spec: DataSpec) -> bool:
    """Whether lines such as `1,5` are one number each, and not two."""
    above = [line for line in lines[: lines.index(body[0])] if kind_of(line) is Kind.TEXT]
    if above and not is_comment(above[-1]):
        return "\t" not in body[0] and "," not in above[-1] and not (" " in above[-1] and " " in body[0])
    if any(re.search(r"\d\s+\d", line) for line in body):
        return False
    bare = sum("," not in line for line in body)
    return spec.decimal == "," or bare > 1 or any(re.fullmatch(r"-?\d+,0\d+\s*", line) for line in body)


def _fit(row: Row, kinds: list[Kind]) -> tuple[int, int]:
    """How many of a row's cells are the numbers and dates that their columns hold, and how many are not."""
    pairs = zip(row, kinds, strict=False)
    cells = [(kind_of(cell), kind) for cell, kind in pairs if kind in (Kind.NUMBER, Kind.DATE)]
    fitting = sum(found is kind for found, kind in cells)
    return fitting, sum(found is not Kind.EMPTY for found, _ in cells) - fitting


def _is_data(row: Row, kinds: list[Kind]) -> bool:
    if Kind.DATE in kinds:
        return any(kind is kind_of(cell) is Kind.DATE for cell, kind in zip(row, kinds, strict=False))
    fitting, clashing = _fit(row, kinds)
    labelled = len(row) == len(kinds) and any(row) and kinds[0] is not Kind.EMPTY
    return clashing <= fitting and (fitting > 0 or labelled)


def _first_row(lines: list[str], delimiter: str, kinds: list[Kind], body: list[list[str]]) -> int:
    start, seen = None, 0
    above: list[list[str]] = []
    for at, line in enumerate(lines):
        row = split(line, delimiter)
        fitting, clashing = _fit(row, kinds)
        comment = is_comment(line) and kinds[0] is not Kind.TEXT
        if not any(row) or comment or line.startswith("# "):
            continue
        unheaded = not above or 2 * sum(map(bool, above[-1])) < len(row)
        if not _is_data(row, kinds) or (start is None and unheaded and _numbered_header(row, kinds, body)):
            # A header below a few rows shows that those were details of the export.
            full = len(row) >= len(kinds) > 1 and not fitting and clashing > 1
            if start is not None and full and row not in above and _rows_follow(lines[at:], seen):
                start, seen = None, 0
            above += [row] if re.search(r"\w", line) else []
        elif start is not None or fitting or len(kinds) == 1 or (above and set(row) - {"", "-"}):
            start = at if start is None else start
            seen += 1
            if seen > 30 or seen * len(kinds) > _SAMPLE_CELLS:
                break
    if start is None:
        raise InputError("it has no rows of numbers. If it is a table, set `delimiter` and `header`")
    return start


def _rows_follow(lines: Iterable[str], fewest: int) -> bool:
    return sum(bool(re.search(r"\d", line)) for line in lines) > 2 * fewest


def _numbered_header(row: Row, kinds: list[Kind], body: list[list[str]]) -> bool:
    """Whether a first line with numbers in it names the columns, as `,0,1` and `id,2020,2021` do."""
    if len(row) < 2 or Kind.DATE in kinds:
        return False
    if kinds[0] is Kind.NUMBER and (kind_of(row[0]) is Kind.TEXT or list(row) == ["", "0"]):
        return True

    def counts(cells: Row) -> bool:
        numbers = [cell for cell, kind in zip(cells, kinds, strict=False) if kind is Kind.NUMBER and cell]
        return (
            len(numbers) > 1
            and all(number.isdecimal() for number in numbers)
            and all(int(after) - int(before) == 1 for before, after in pairwise(numbers))
            and (len(numbers) > 3 or not cells[0].isdecimal() or all("." in r[0] for r in body if r[0]))
        )

    return counts(row) and not all(map(counts, body[-5:]))


def _could_name(row: Row, filled: int, width: int, delimiter: str) -> bool:
    if delimiter == " ":
        return width - 1 <= len(row) <= width and len(row) > 1
    return len(row) >= min(filled, max(width - 1, 2)) and 2 * sum(map(bool, row)) >= filled


def _header_merit(row: Row) -> tuple[int, bool, bool]:
    """Names are all different, often speak of time, and look neither like units nor like values."""
    names = {cell for cell in row if cell}
    timely = any({"date", "time", "timestamp", "ds", "year"} & set(words(name)) for name in names)
    values = any(kind_of(name) in (Kind.NUMBER, Kind.DATE) for name in names)
    return len(names), timely and not values, not values and not all(map(_UNIT.fullmatch, names))


def _two_tiers(upper: Row, lower: Row, header: Row) -> list[str]:
    """Names from two lines, if those of the `header` repeat and the other line tells them apart."""
    names = ["/".join(filter(None, pair)) for pair in zip(upper, lower, strict=False)]
    given = list(filter(None, header))
    return names if len(set(given)) < len(given) and len(set(names)) == len(names) == len(header) else []


def _commented_header(comments: list[str], first_row: str, delimiter: str, width: int) -> list[str]:
    """Names from a late comment that has one for each column, or that lines them up over their columns."""
    rows = [split(comment.lstrip("#%/ "), delimiter) for comment in comments]
    rows = [row for row in rows if len(row) == width > 1 and Kind.NUMBER not in map(kind_of, row)]
    if rows:
        return rows[0] if re.search(r"[/°\[]", "".join(rows[-1])) else rows[-1]  # units may follow names
    fields = list(re.finditer(r"\S+", first_row))
    for comment in comments if delimiter == " " else ():
        header = [""] * len(fields)
        labels = list(re.finditer(r"[^\s#%]+", comment))
        for label in labels:
            for place, field in enumerate(fields):
                if label.start() < field.end() and field.start() < label.end():
                    header[place] = label[0]
        if "  " in comment and len(labels) == sum(map(bool, header)) > width / 2:
            return header
    return []


def _widen(header: list[str], kinds: list[Kind]) -> list[str]:
    """A name, if only "", for each column. R writes none over its row names, and a date may be two fields."""
    spare = len(kinds) - len(header)
    if header and spare == 1 and kinds[-1] is not Kind.EMPTY:
        return ["", *header]
    return header + [""] * spare
