"""The one reader and writer of tables, for score files and lists."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from faceplug.data import Array
from faceplug.errors import FaceplugError, counted, note
from faceplug.io.cells import PLAIN, from_cell, keyword, to_cell
from faceplug.io.files import staged
from faceplug.io.scores import Column
from faceplug.lazy import polars

BLANKS, LAST_WORD = " ", "\x1f"
SEPARATORS = ("\t", ";", ",", BLANKS)
NO_NUMBER = ("", "na", "n/a", "#n/a", "none", "null")

_BLOCK = 1 << 22  # characters parsed at a time: the text of a large file is never held whole
_HEAD = 1 << 16
_TITLE_LINES = 20


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. Columns with an empty name are not read."""

    separator: str
    names: Sequence[str]
    numeric: Collection[str] = ()
    skip: int = 0
    """Lines above the first row."""
    comment: str = ""
    """A regular expression for lines that are no rows."""


@dataclass(frozen=True, eq=False)
class Rows:
    """What a file holds, by column, with the line that each row is on."""

    path: Path
    texts: Mapping[str, Column]
    numbers: Mapping[str, Array]
    lines: Array

    def error(self, row: int, problem: str) -> FaceplugError:
        return line_error(self.path, self.lines[row], problem)

    def refuse(self, name: str, bad: Callable[[str], bool], problem: str) -> None:
        """Name the first row with a bad text in a column. `problem` may hold {} for the text."""
        column = self.texts[name]
        if (wrong := np.fromiter(map(bad, column.labels), bool)).any():
            row = int(wrong[column.index].argmax())
            raise self.error(row, problem.replace("{}", column.text(row)[:80]))


def line_error(path: Path, line: int, problem: str) -> FaceplugError:
    return FaceplugError(f"{path}, line {line}: {problem}")


def fields(line: str, separator: str) -> list[str]:
    """One line's cells, for telling what kind of file it is from."""
    if separator == BLANKS:
        return [cell.strip('"') for cell in line.split()]
    return list(map(from_cell, next(csv.reader([line], delimiter=separator), [])))


def find_header(
    path: Path,
    head: Sequence[str],
    dialects: Iterable[tuple[Mapping[str, str], Collection[str]]],
    numeric: Collection[str] = (),
) -> Layout | None:
    """The layout of a file whose header is in one of the dialects.

    A dialect maps keywords to the names that their columns get, and says which it cannot do
    without. Other columns keep their own names behind a colon.
    """
    for known, needed in dialects:
        for number, line in enumerate(head[:_TITLE_LINES], start=1):
            for separator in SEPARATORS:
                cells = fields(line, separator)
                names = [cell and known.get(keyword(cell), f":{cell}") for cell in cells]
                if line.startswith("# ") or not {*needed} <= {*names}:
                    continue
                for place, name in enumerate(names):
                    if name and name in names[:place]:
                        raise line_error(path, number, f"two columns mean '{cells[place]}'.")
                if title := sum(map(bool, map(keyword, head[: number - 1]))):
                    note(f"Passed over {counted(title, 'line')} above the header of {path}")
                return Layout(separator, names, numeric, skip=number)
    return None


def read_table(path: Path, layout_of: Callable[[list[str]], Layout]) -> Rows:
    """Read UTF-8 text, gzipped if its name says so. `layout_of` is shown the first lines."""
    try:
        with io.TextIOWrapper(_open(path, "rb"), "utf-8-sig", "surrogateescape", "") as file:
            start = file.read(_HEAD) + file.readline()
            _encode(path, start, 1)
            if not start.strip():
                raise FaceplugError(f"{path} is empty.")
            head = re.split(r"\r\n?|\n", start[:_HEAD])
            layout = layout_of(head)
            body = "".join(io.StringIO(start, "").readlines()[layout.skip :])
            blocks = _blocks(body, file, old_mac="\n" not in start)
            return _gather(path, layout, blocks)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FaceplugError(f"Cannot read {path}: {cause}.") from None


def write_table(path: Path, columns: Mapping[str, Column | Array]) -> None:
    """Write CSV that `read_table` reads back exactly, and in which no text is a formula."""
    header = list(map(to_cell, columns))
    cells = [
        (polars.Series([to_cell(t) if t else None for t in c.labels], dtype=polars.String), c.index)
        if isinstance(c, Column)
        else (None, c)
        for c in columns.values()
    ]
    with staged(path) as draft, _open(draft, "wb") as file:
        for start in range(0, max(1, len(cells[0][1])), step := _BLOCK // 16):
            parts = ((texts, values[start : start + step]) for texts, values in cells)
            series = (part if texts is None else texts.gather(part) for texts, part in parts)
            frame = polars.DataFrame(dict(zip(header, series, strict=True)))
            file.write(frame.write_csv(include_header=not start).encode())


def _open(path: Path, mode: str) -> Any:
    return gzip.open(path, mode, 4) if path.suffix.lower() == ".gz" else open(path, mode)


def _encode(path: Path, text: str, line: int) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        line += text.count("\n", 0, error.start)
        problem = "this is not UTF-8 text. Save it so; a spreadsheet calls that CSV UTF-8."
        raise line_error(path, line, problem) from None


def _blocks(start: str, file: IO[str], *, old_mac: bool) -> Iterator[str]:
    """Whole rows at a time, where a row in quotes may span lines."""
    for block in chain([start], iter(lambda: file.read(_BLOCK) + file.readline(), "")):
        parts, quotes = [block], '"' in block and block.count('"')
        while quotes % 2 and (line := file.readline()):
            parts.append(line)
            quotes += line.count('"')
        block = "".join(parts)
        if "\r" in block and (old_mac or not quotes):
            block = block.replace("\r\n", "\n").replace("\r", "\n")
        yield block


def _gather(path: Path, layout: Layout, blocks: Iterable[str]) -> Rows:
    names = [name for name in layout.names if name]
    numbers: dict[str, list[Array]] = {name: [] for name in names if name in layout.numeric}
    texts: dict[str, list[tuple[polars.Series, Array]]] = {n: [] for n in names if n not in numbers}
    lines, line = [], layout.skip + 1
    for text in blocks:
        block = _Block(path, layout, text, line)
        for name, values in numbers.items():
            values.append(block.numbers(name))
        for name, parts in texts.items():
            parts.append(_factorise(block.cells(name).fill_null("")))
        lines.append(block.lines)
        line = block.next_line
    return Rows(
        path,
        {name: _column(texts.pop(name)) for name in list(texts)},
        {name: np.concatenate(values) for name, values in numbers.items()},
        np.concatenate(lines),
    )


class _Block:
    """Some rows of a file, cut into cells."""

    def __init__(self, path: Path, layout: Layout, text: str, line: int) -> None:
        self.path, self.layout, self.first_line = path, layout, line
        if layout.comment and "#" in text:
            text = re.sub(f"(?m)^{layout.comment}$", "", text)
        self.data = _encode(path, text, line)
        if layout.separator in (BLANKS, LAST_WORD):
            self.data = _single_spaced(self.data)
        self.width = max(place for place, name in enumerate(layout.names, start=1) if name)
        frame = self._split()
        spans = np.ones(len(frame), np.int32)
        if b'"' in self.data:
            breaks = polars.sum_horizontal(polars.all().str.count_matches("\n", literal=True))
            spans += frame.select(breaks).to_series().to_numpy()
        self.lines = line + spans.cumsum(dtype=np.int32) - spans
        self.next_line = line + int(spans.sum())
        if any(cells.null_count() < len(frame) for cells in frame.get_columns()[self.width :]):
            self._refuse(_filled(frame[:, self.width :]), self._wrong_width("more"))
        if frame[:, self.width - 1].has_nulls():
            kept = _filled(frame)
            frame, self.lines = frame.filter(kept), self.lines[kept]
        self.frame = frame

    def cells(self, name: str) -> "polars.Series":
        return self.frame.to_series(self.layout.names.index(name))

    def numbers(self, name: str) -> Array:
        """A column as floats, with NaN where a cell says that it has no number."""
        cells = self.cells(name)
        if self.layout.separator == LAST_WORD and b" " in self.data:
            cells = cells.str.strip_chars().str.split(" ").list.last()
        if (values := cells.cast(polars.Float64, strict=False)).has_nulls():
            if cells.has_nulls():
                lines, mark = self.data.split(b"\n"), self.layout.separator.encode()
                marks = [lines[at].rstrip(b" ").count(mark) for at in self.lines - self.first_line]
                short = np.array(marks) < self.layout.names.index(name)
                self._refuse(short & cells.is_null().to_numpy(), self._wrong_width("fewer"))
            cells = cells.fill_null("")
            plain = cells.str.strip_chars().str.strip_chars('"').str.replace("\N{MINUS SIGN}", "-")
            if self.layout.separator == ";" and not plain.str.contains(".", literal=True).any():
                plain = plain.str.replace(",", ".")
            values = plain.cast(polars.Float64, strict=False)
            bad = (values.is_null() & ~plain.str.to_lowercase().is_in(NO_NUMBER)).to_numpy()
            problem = "is not a number. Write it like -1234.5, or nan where there is none."
            self._refuse(bad, f"the {name} '{cells[int(bad.argmax())][:80]}' {problem}")
        return values.to_numpy()

    def _split(self) -> "polars.DataFrame":
        """The cells, and a spare column, in which a row with too many shows."""
        mark, data = self.layout.separator.encode(), self.data
        header = mark.join(b"%d" % place for place in range(len(self.layout.names) + 1))
        data = header + b"\n" + data
        quoted = b'"' in data and (b'\n"' in data or mark + b'"' in data)
        try:
            return polars.read_csv(
                data,
                separator=self.layout.separator,
                quote_char='"' if quoted and self.layout.separator != LAST_WORD else None,
                infer_schema=False,
            )
        except polars.exceptions.PolarsError:
            raise self._diagnose() from None

    def _diagnose(self) -> FaceplugError:
        """Polars does not say which line it could not split."""
        text, line = io.StringIO(self.data.decode(), ""), self.first_line
        rows = csv.reader(text, delimiter=self.layout.separator, strict=True)
        try:
            for row in rows:
                if len(row) > len(self.layout.names) + 1:
                    return line_error(self.path, line, self._wrong_width("more"))
                line = self.first_line + rows.line_num
        except csv.Error:
            pass
        else:
            odd = (text.count(b'"') % 2 for text in self.data.split(b"\n"))
            line = self.first_line + int(np.argmax(list(odd)))
        return line_error(self.path, line, 'a quote is not closed. Write 5" as "5""".')

    def _wrong_width(self, than: str) -> str:
        hint = " Put quotes round text that holds the separator." * (than == "more")
        return f"it has {than} than the {counted(self.width, 'column')} of this file.{hint}"

    def _refuse(self, bad: Array, problem: str) -> None:
        if bad.any():
            raise line_error(self.path, self.lines[bad.argmax()], problem)


def _filled(frame: "polars.DataFrame") -> Array:
    """Which rows have anything in them."""
    anything = polars.any_horizontal(polars.all().fill_null("").str.strip_chars() != "")
    return frame.select(anything).to_series().to_numpy()


def _single_spaced(data: bytes) -> bytes:
    """One space for each run of blanks, and none at the start of a line."""
    data = data.replace(b"\t", b" ").lstrip(b" ")
    codes = np.frombuffer(data, np.uint8)
    spare = (codes[1:] == ord(" ")) & (codes[:-1] <= ord(" "))
    return codes[np.append(True, ~spare)].tobytes() if spare.any() else data


def _factorise(cells: "polars.Series") -> tuple["polars.Series", Array]:
    """The different texts in order of appearance, and each cell's place among them."""
    texts = cells.unique(maintain_order=True)
    return texts, cells.cast(polars.Enum(texts)).to_physical().to_numpy()


def _column(parts: Sequence[tuple["polars.Series", Array]]) -> Column:
    texts, places = _factorise(polars.concat([texts for texts, _ in parts]))
    own = np.split(places.astype(np.int32), np.cumsum([len(texts) for texts, _ in parts]))
    labels = texts.to_list()
    for place in (~texts.str.contains(PLAIN)).arg_true():
        labels[place] = from_cell(labels[place])
    return Column(labels, np.concatenate([own[n][index] for n, (_, index) in enumerate(parts)]))
