"""A table of text, and its forms: terminal, Markdown, CSV and LaTeX. Names stay plain text in all."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from rich.console import RenderableType

TableFormat = Literal["text", "markdown", "csv", "latex"]

_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d+(e[-+]?\d+)?%?")
_LATEX = {char: rf"\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


@dataclass(frozen=True)
class Cell:
    """A figure with an aside, such as its interval or the published value."""

    text: str
    aside: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.aside})" if self.aside else self.text


@dataclass(frozen=True)
class Table:
    """Rows of cells under headings. The first `labels` columns are text, the rest figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    labels: int = 1
    aside: str = "interval"
    """What the cells' asides are. CSV gives them columns of their own."""

    def render(self, form: TableFormat) -> "str | RenderableType":
        """A string, or for the terminal something that Rich prints."""
        return self.__rich__() if form == "text" else str(getattr(self, form)())

    def markdown(self) -> str:
        rule = ["---" if at < self.labels else "---:" for at in range(len(self.headings))]
        head, *body = ([_markdown(cell) for cell in row] for row in (self.headings, *self.rows))
        grid = "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
        parts = (self.title and f"**{_markdown(self.title)}**", grid, _markdown(self.caption))
        return "\n\n".join(filter(None, parts)) + "\n"

    def csv(self) -> str:
        columns: list[list[str]] = []
        for at, heading in enumerate(self.headings):
            cells = [c if isinstance(c := row[at], Cell) else Cell(c) for row in self.rows]
            columns.append([heading, *(cell.text for cell in cells)])
            if any(cell.aside for cell in cells):
                columns.append([f"{heading} {self.aside}", *(cell.aside for cell in cells)])
        text = io.StringIO()
        rows = zip(*(map(_spreadsheet, column) for column in columns), strict=True)
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def latex(self) -> str:
        """A `table` environment, for the `booktabs` package."""
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (self.headings, *self.rows))
        caption = _latex(". ".join(filter(None, (self.title, self.caption))))
        alignment = "l" * self.labels + "r" * (len(self.headings) - self.labels)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])

    def __rich__(self) -> "RenderableType":
        from rich import box, console, table
        from rich.text import Text

        def text(cell: str | Cell) -> Text:
            if isinstance(cell, Cell) and cell.aside:
                return Text.assemble(printable(cell.text), (f" ({printable(cell.aside)})", "dim"))
            return Text(printable(str(cell)))

        grid = table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        for at, heading in enumerate(self.headings):
            side: Literal["left", "right"] = "left" if at < self.labels else "right"
            grid.add_column(text(heading), justify=side, overflow="fold")
        for row in self.rows:
            grid.add_row(*map(text, row))
        above = [Text(printable(self.title), "bold")] * bool(self.title)
        below = [Text(printable(self.caption), "dim")] * bool(self.caption)
        return console.Group(*above, grid, *below)


def without_empty_columns(
    headings: Sequence[str], rows: Iterable[Sequence[str | Cell]]
) -> tuple[list[str], list[list[str | Cell]]]:
    """Headings and rows, less the columns in which no row has anything."""
    rows = list(rows)
    kept = [at for at in range(len(headings)) if any(row[at] for row in rows)]
    return [headings[at] for at in kept], [[row[at] for at in kept] for row in rows]


def printable(text: str, keep: str = "") -> str:
    """Text in which control characters, such as a terminal's escapes, are spelled out."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def _markdown(cell: str | Cell) -> str:
    return re.sub(r"([\\`*_\[\]<|&~$])", r"\\\1", printable(str(cell)))


def _latex(cell: str | Cell) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(str(cell)))


def _spreadsheet(text: str) -> str:
    if _NUMBER.fullmatch(text):
        return text.replace(",", "")
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
