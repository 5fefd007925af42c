"""Curves and histograms. Each `draw_` gives a figure, if there is one, and the runs in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from faceplug.data import Array
from faceplug.evaluation.rates import Ranks, Rates
from faceplug.evaluation.result import Result
from faceplug.lazy import scipy
from faceplug.report import curves
from faceplug.report.figures import COLUMN, PAGE, add_legend, line_style, panels, wrapped
from faceplug.report.runs import SYNTHETIC, grounds, labels
from faceplug.report.tables import numbered

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawn = tuple["Figure | None", list[Result]]

_FMR = "False match rate (%)"
_DET_TICKS = (0.0001, 0.001, 0.01, 0.1, 1, 5, 20, 50, 80, 95, 99)
_OFF_SCALE = 1e-6  # percent: where a rate of zero goes on an axis that has no zero


@dataclass(frozen=True, eq=False)
class _Line:
    run: Result
    split: str
    panel: str
    name: str
    x: Array
    y: Array


def draw_det(runs: Sequence[Result], splits: Sequence[str]) -> Drawn:
    lines = _lines(runs, splits, _tradeoff)
    worst = max((np.maximum(line.x, line.y).min() for line in lines), default=0)
    high = 50 if worst < 20 else 80 if worst < 45 else 95
    limits = [(_floor(lines, genuine), high) for genuine in (False, True)]

    def frame(axes: "Axes", own: list[_Line]) -> None:
        axes.set_xscale("function", functions=(_probit, _percent))
        axes.set_yscale("function", functions=(_probit, _percent))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(_DET_TICKS, [f"{tick:g}" for tick in _DET_TICKS])
        axes.set(xlim=limits[0], ylim=limits[1], xlabel=_FMR, ylabel="False non-match rate (%)")
        axes.plot(_DET_TICKS, _DET_TICKS, color="#AAAAAA", linewidth=0.6, zorder=1)
        if perfect := [line.name for line in own if np.maximum(line.x, line.y).min() == 0]:
            text = wrapped(f"No errors, so off the scale: {', '.join(perfect)}", 1.7)
            box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
            axes.text(0.03, 0.03, text, transform=axes.transAxes, size=6.5, va="bottom", bbox=box)

    return _chart(lines, frame)


def draw_roc(runs: Sequence[Result], splits: Sequence[str]) -> Drawn:
    def curve(run: Result, split: str) -> curves.Curve | None:
        found = _tradeoff(run, split)
        return found and (found[0].clip(_OFF_SCALE), 100 - found[1])

    lines = _lines(runs, splits, curve)
    left = _floor(lines, genuine=False)
    lowest = min((np.interp(left, line.x[::-1], line.y[::-1]) for line in lines), default=0)

    def frame(axes: "Axes", own: list[_Line]) -> None:
        axes.set(xscale="log", xlim=(left, 100), ylim=_up_to_all(lowest))
        axes.set(xlabel=_FMR, ylabel="True match rate (%)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()

    return _chart(lines, frame)


def draw_epc(runs: Sequence[Result], splits: Sequence[str]) -> Drawn:
    def curve(run: Result, split: str) -> curves.Curve | None:
        if split == "dev" or not (dev := _rates(run, "dev")) or not (test := _rates(run, split)):
            return None
        weights, hter = curves.expected_performance(dev, test)
        return weights, 100 * hter

    lines = _lines(runs, splits, curve)
    top = max([1, *(line.y.max() for line in lines)])

    def frame(axes: "Axes", own: list[_Line]) -> None:
        axes.set(xlim=(0, 1), ylim=(-0.02 * top, 1.06 * top))
        axes.set(xlabel="Weight of FMR on dev", ylabel="HTER (%)")

    return _chart(lines, frame)


def draw_cmc(runs: Sequence[Result], splits: Sequence[str]) -> Drawn:
    def curve(run: Result, split: str) -> curves.Curve | None:
        if (ranks := Ranks.of(run.scores[split])) is None or not ranks.searched:
            return None
        places, shares = curves.cumulative_match(ranks)
        return places, 100 * shares

    lines = _lines(runs, splits, curve)
    lowest = min((line.y[0] for line in lines), default=0)

    def frame(axes: "Axes", own: list[_Line]) -> None:
        last = max(line.x[-1] for line in own)
        ticks = [step * 10**power for power in range(8) for step in (1, 2, 5)]
        if last > 20:
            axes.set_xscale("log")
            axes.minorticks_off()
            ticks = ticks[:: 3 if last > 200 else 1]
        else:
            ticks = list(range(1, 21)) if last <= 8 else [1, 5, 10, 15, 20]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.set(xlim=(1, last), ylim=_up_to_all(lowest))
        axes.set(xlabel="Rank", ylabel="Identification rate (%)")

    return _chart(lines, frame)


def draw_histograms(runs: Sequence[Result], splits: Sequence[str]) -> Drawn:
    cells = [
        (run, label, split)
        for run, label in zip(runs, labels(runs), strict=True)
        for split, scores in run.scores.items()
        if split in splits and not np.isnan(scores.values).all()
    ]
    if not cells:
        return None, []
    drawn = list(dict.fromkeys(run for run, _, _ in cells))
    each = len(cells) / len(drawn)  # a row to a run, if they have the same few splits
    columns = int(each) if len(drawn) > 1 and each in (2, 3, 4, 5) else _columns(len(cells))
    width = COLUMN if columns == 1 else PAGE
    figure, grid = panels(len(cells), columns, width, 2.1 if columns < 3 else 1.75)
    entries = {}
    for run in drawn:
        own = [(axes, *cell[1:]) for axes, cell in zip(grid, cells, strict=True) if cell[0] is run]
        rates = {split: Rates.of(run.scores[split]) for _, _, split in own}
        sides = [side for both in rates.values() for side in (both.genuine, both.impostor)]
        edges = curves.bin_edges(sides, 41 if min(map(len, sides)) < 5000 else 81)
        threshold = (dev := _rates(run, "dev")) and dev.eer_threshold()
        for axes, label, split in own:
            impostor, genuine = (
                100 * curves.histogram(side, edges)
                for side in (rates[split].impostor, rates[split].genuine)
            )
            entries["Impostor"] = axes.stairs(impostor, edges, fill=True, color="#EBB58A")
            entries["Genuine"] = axes.stairs(genuine, edges, color="#004488", hatch="/////")
            if threshold is not None:
                line = axes.axvline(threshold, color="black", linestyle="--", linewidth=0.9)
                entries["Threshold from dev"] = line
            title = split if len(runs) == 1 else f"{label}: {split}"
            axes.set(title=wrapped(title, width / columns - 0.4), xlabel="Score")
            axes.set_ylabel("Trials (%)" * (grid.index(axes) % columns == 0))
            axes.ticklabel_format(axis="x", scilimits=(-3, 5))
            axes.locator_params(nbins=4 if columns < 4 else 3)
            axes.spines[["top", "right"]].set_visible(False)
    add_legend(figure, entries)
    mark_synthetic(figure, runs)
    return figure, drawn


def mark_synthetic(figure: "Figure", runs: Sequence[Result]) -> None:
    """Say so if all faces are rendered. If only some are, their labels say it."""
    if all(run.synthetic for run in runs):
        figure.suptitle(SYNTHETIC.capitalize(), x=0.99, ha="right", size=7, style="italic")


def _lines(
    runs: Sequence[Result],
    splits: Sequence[str],
    curve: Callable[[Result, str], curves.Curve | None],
) -> list[_Line]:
    """One system's splits share a panel. Several systems meet in a panel for each split."""
    places = grounds(runs)
    # Protocols get panels of their own once a system ran on several.
    apart = len({(run.name, at) for run, at in zip(runs, places, strict=True)}) > len(
        {run.name for run in runs}
    )
    names = labels(runs)
    for place in set(places) if apart else ():
        own = [number for number, other in enumerate(places) if other == place]
        for number, name in zip(own, numbered(runs[n].name for n in own), strict=True):
            names[number] = name
    lines = []
    for run, name, place in zip(runs, names, places, strict=True):
        for split in filter(splits.__contains__, run.scores):
            if (found := curve(run, split)) is None:
                continue
            if len(set(names)) == 1:
                lines.append(_Line(run, split, place if apart else name, split, *found))
            else:
                lines.append(
                    _Line(run, split, f"{place}: {split}" if apart else split, name, *found)
                )
    return lines


def _chart(lines: list[_Line], frame: Callable[["Axes", list[_Line]], None]) -> Drawn:
    if not lines:
        return None, []
    titles = list(dict.fromkeys(line.panel for line in lines))
    names = list(dict.fromkeys(line.name for line in lines))
    columns = _columns(len(titles))
    width = PAGE if columns > 1 else COLUMN if len(names) <= 8 else 5
    figure, grid = panels(len(titles), columns, width, 0.92 * width / columns + 0.1)
    handles = {}
    for place, (title, axes) in enumerate(zip(titles, grid, strict=True)):
        own = [line for line in lines if line.panel == title]
        frame(axes, own)
        axes.grid()
        axes.set_title(wrapped(title, width / columns - 0.5))
        if place % columns:
            axes.set_ylabel("")
        for line in own:
            number = names.index(line.name)
            marks = _marks(axes, line, (number + 0.5) / len(names))
            [handles[line.name]] = axes.plot(
                line.x, line.y, markevery=marks, label=line.name, **line_style(number)
            )
    add_legend(figure, {name: handles[name] for name in names})
    runs = list(dict.fromkeys(line.run for line in lines))
    mark_synthetic(figure, runs)
    return figure, runs


def _marks(axes: "Axes", line: _Line, offset: float) -> list[int]:
    """A few points, evenly spaced along what shows of a line and apart from the next line's."""
    points = (axes.transScale + axes.transLimits).transform(np.column_stack([line.x, line.y]))
    inside = np.flatnonzero(((points >= 0) & (points <= 1)).all(axis=1))
    if not inside.size:
        return []
    along = np.append(0, np.hypot(*np.diff(points[inside], axis=0).T).cumsum())
    marks: list[int] = inside[
        np.searchsorted(along, (np.arange(4) + offset) / 4 * along[-1])
    ].tolist()
    return marks


def _columns(count: int) -> int:
    return 2 if count == 4 else min(count, 3)


def _rates(run: Result, split: str) -> Rates | None:
    """A split's rates, if it has both kinds of score."""
    rates = Rates.of(run.scores[split]) if split in run.scores else None
    return rates if rates and rates.genuine.size and rates.impostor.size else None


def _tradeoff(run: Result, split: str) -> curves.Curve | None:
    if (rates := _rates(run, split)) is None:
        return None
    fmr, fnmr = curves.tradeoff(rates)
    return 100 * fmr, 100 * fnmr


def _floor(lines: Sequence[_Line], genuine: bool) -> float:
    """The power of ten, in percent, just below one error in the genuine or impostor trials."""
    sides = (line.run.scores[line.split].genuine == genuine for line in lines)
    trials = max([100, *map(np.count_nonzero, sides)])
    return max(_DET_TICKS[0], 10.0 ** math.floor(math.log10(100 / trials)))


def _up_to_all(lowest: float) -> tuple[float, float]:
    """Limits for percentages that rise to 100."""
    margin = 0.03 * max(100 - lowest, 5)
    return min(lowest, 95) - margin, 100 + margin


def _probit(percent: Array) -> Array:
    return np.asarray(scipy.special.ndtri(np.clip(percent, _OFF_SCALE, 100 - _OFF_SCALE) / 100))


def _percent(deviate: Array) -> Array:
    return np.asarray(100 * scipy.special.ndtr(deviate))
