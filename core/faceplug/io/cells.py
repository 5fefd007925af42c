"""Text in the cells of a table: forgiving when read, and exact and inert when written."""

import re
import unicodedata

_FORMULA = re.compile(r"[=@]|[-+](?!\d+(\.\d+)?\Z)")
# pandas, and so Bob, reads these as "no value", which is never equal to itself.
_NO_VALUE = re.compile(r"|#?N/?A|#N/A N/A|n/a|<NA>|NULL|null|NaN|nan|None|1\.#(IND|QNAN)")

PLAIN = r"^[!#-&(-~]([ -~]*[!-~])?$"
"""Cells that match this read as they stand."""


def to_cell(text: str) -> str:
    """Text that a spreadsheet would run, or a reader would alter, gets an apostrophe in front."""
    text = text.encode(errors="backslashreplace").decode()  # a file name may be no Unicode at all
    return f"'{text}" if _fragile(text) else text


def from_cell(cell: str) -> str:
    """The inverse of `to_cell`. Other cells lose their padding, and accents get one spelling."""
    return cell[1:] if cell.startswith("'") and _fragile(cell[1:]) else _tidy(cell)


def keyword(cell: str) -> str:
    """A column's name or a fixed word, however it was typed: `Subject ID` is `subject_id`."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).lower()))


def _fragile(text: str) -> bool:
    text = text.lstrip("'")
    return bool(_FORMULA.match(text) or _NO_VALUE.fullmatch(text) or _tidy(text) != text)


def _tidy(cell: str) -> str:
    if quoted := re.fullmatch(r'\s+"(.*)"\s*', cell):  # after a space, quotes are left to us
        cell = quoted[1]
    return unicodedata.normalize("NFC", cell.strip().strip("\0\ufeff"))
