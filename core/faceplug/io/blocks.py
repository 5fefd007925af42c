"""Cuts a stretch of a file into cells, and knows the line of each row."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceplug.data import Array
from faceplug.errors import FaceplugError, counted
from faceplug.lazy import polars

BLANKS = " "
"""As a separator, any run of spaces and tabs."""
LAST_WORD = "\x1f"
"""As a separator, none: the one cell of a line is its last word."""
NO_NUMBER = ("", "na", "n/a", "#n/a", "none", "null")

_OPEN_QUOTE = 'a quote is not closed. Write text such as 5" in quotes, as "5""".'


@dataclass(frozen=True)
class Layout:
    """How a file is laid out. Columns with an empty name are not read."""

    separator: str
    names: Sequence[str]
    numeric: Collection[str] = ()
    skip: int = 0
    """Lines above the first row."""
    comment: str = ""
    """A regular expression for what is not read, with `^` and `$` at each line's ends."""


class Block:
    """Some rows of a file, cut into cells."""

    def __init__(self, path: Path, layout: Layout, data: bytes, line: int) -> None:
        self.path, self.layout, self.first_line, self.data = path, layout, line, data
        if not data.isascii():
            decode(path, data, line)
        if layout.comment and b"#" in data:
            self.data = re.sub(f"(?m){layout.comment}".encode(), b"", data)
        if layout.separator in (BLANKS, LAST_WORD):
            self.data = _single_spaced(self.data)
        self.width = max(place for place, name in enumerate(layout.names, start=1) if name)
        mark = layout.separator.encode()
        opened = b'"' in self.data and (b'\n"' in b"\n" + self.data or mark + b'"' in self.data)
        self.quote = '"' if opened and layout.separator != LAST_WORD else None
        frame = self._split()
        spans = np.ones(len(frame), np.int32)
        if self.quote:
            breaks = polars.sum_horizontal(polars.all().str.count_matches("\n", literal=True))
            spans += frame.select(breaks).to_series().to_numpy()
            if (spans > 1).any():  # or is it a stray quote, which has swallowed some rows?
                self._widths()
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
                short = cells.is_null().to_numpy()
                if self.layout.separator != BLANKS:  # an empty cell is not a missing one
                    widths, place = self._widths(), self.layout.names.index(name)
                    short = short & [widths.get(line, 0) <= place for line in self.lines.tolist()]
                self._refuse(short, self._wrong_width("fewer"))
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
        mark = self.layout.separator
        data = mark.join(map(str, range(len(self.layout.names) + 1))).encode() + b"\n" + self.data
        try:
            return polars.read_csv(data, separator=mark, quote_char=self.quote, infer_schema=False)
        except polars.exceptions.PolarsError:  # which does not name the line
            for line, width in self._widths().items():
                if width > len(self.layout.names) + 1:
                    raise line_error(self.path, line, self._wrong_width("more")) from None
            odd = np.argmax([text.count(b'"') % 2 for text in self.data.split(b"\n")])
            raise line_error(self.path, self.first_line + int(odd), _OPEN_QUOTE) from None

    def _widths(self) -> dict[int, int]:
        """How many cells the row on each line has. Polars pads rows, and forgives bad quotes."""
        text, widths, line = io.StringIO(self.data.decode(), ""), {}, self.first_line
        rows = csv.reader(text, delimiter=self.layout.separator, quotechar=self.quote, strict=True)
        try:
            for row in rows:
                widths[line], line = len(row), self.first_line + rows.line_num
        except csv.Error:
            raise line_error(self.path, line, _OPEN_QUOTE) from None
        return widths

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


def line_error(path: Path, line: int, problem: str) -> FaceplugError:
    return FaceplugError(f"{path}, line {line}: {problem}")


def decode(path: Path, data: bytes, line: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        problem = "this is not UTF-8 text. Save it so; a spreadsheet calls that CSV UTF-8."
        raise line_error(path, line, problem) from None
