"""Metrics as tables."""

from collections.abc import Mapping

import numpy as np

from faceplug.data import natural_key
from faceplug.evaluation.metrics import Metrics, measure
from faceplug.evaluation.result import Result
from faceplug.report.tables import Cell, Table, without_empty_columns

HEADINGS = {
    "probes": "Probes",
    "genuine": "Genuine",
    "impostor": "Impostor",
    "rank1": "Rank-1",
    "eer": "EER",
    "fmr": "FMR",
    "fnmr": "FNMR",
    "hter": "HTER",
    "fta": "FTA",
}


def figure(sheet: Metrics, key: str, *, interval: bool = True) -> str | Cell:
    """A count, or a rate in percent with its interval. Empty where the figure does not apply."""
    if key not in sheet:
        return ""
    if isinstance(sheet[key], int):
        return f"{sheet[key]:,}"
    bounds = sheet.get("intervals", {}).get(key) if interval else None
    digits = 1 if bounds and bounds[1] >= 0.01 else 2
    aside = "-".join(f"{100 * bound:.{digits}f}" for bound in bounds or ())
    return Cell(f"{100 * sheet[key]:.2f}", aside)


def title(result: Result) -> str:
    """What ran on what. Rendered faces are always called so."""
    return f"{result.name} on {result.protocol}" + " (synthetic faces)" * result.synthetic


def summary(result: Result) -> Table:
    """The main figures of each split."""
    remarks = [
        f"HTER of dev at the threshold of {split}: {sheet['hter_swapped']:.2%}; "
        f"mean of both ways: {sheet['hter_mean']:.2%}."
        for split, sheet in result.metrics.items()
        if "hter_swapped" in sheet
    ]
    return _sheets(title(result), "Split", result.metrics, " ".join(remarks))


def by_condition(result: Result, split: str, condition: str) -> Table:
    """A split's figures under each value of a condition, all at the split's one threshold."""
    parts = result.scores[split].by(condition)
    try:
        order = [list(parts)[at] for at in np.argsort([float(value) for value in parts])]
    except ValueError:
        order = sorted(parts, key=natural_key)
    threshold = result[split]["threshold"] if "hter" in result[split] else None
    sheets = {
        value or "(none)": measure({"": parts[value]}, threshold=threshold, target_fmrs=())[""]
        for value in order
    }
    return _sheets(f"{split} by {condition}", condition, sheets)


def _sheets(name: str, label: str, sheets: Mapping[str, Metrics], remark: str = "") -> Table:
    verifies = any("hter" in sheet for sheet in sheets.values())
    main = ("hter",) if verifies else ("rank1", "eer")
    hidden = ("probes",) if verifies else ("genuine", "impostor")
    keys = [key for key in HEADINGS if key not in hidden]
    rows = (
        [split, *(figure(sheet, key, interval=key in main) for key in keys)]
        for split, sheet in sheets.items()
    )
    headings, cells = without_empty_columns([label, *(HEADINGS[key] for key in keys)], rows)
    caption = "Rates in %, with 95% intervals."
    caption += " FMR, FNMR and HTER are at the EER threshold of dev." * verifies
    return Table(name, headings, cells, f"{caption} {remark}".strip())
