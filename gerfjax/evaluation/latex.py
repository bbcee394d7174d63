"""A run's table in LaTeX, legible in one column of a two-column page."""

import math
import re
from collections.abc import Sequence

from gerfjax.evaluation.results import Results
from gerfjax.evaluation.text import TITLES, rate

MOST_ACROSS = 4  # probe sets. More go in blocks below, since shrinking would be illegible.
LONGEST_NAME, LONGEST_HEADING = 16, 7  # characters on one line
COLUMN_EMS, CELL_EMS = 21.5, 3.3
SIGNIFICANT = 0.05
_WORDS = "backslash", "asciitilde", "asciicircum", "less", "greater", "bar"
_SIGNS = {sign: rf"\text{word}{{}}" for sign, word in zip("\\~^<>|", _WORDS, strict=True)}
_SIGNS |= {sign: rf"\{sign}" for sign in "&%$#_{}"} | {"–": "--", "[": "{[}", "*": "{*}"}


def latex_table(results: Results, measures: Sequence[str], intervals: bool) -> str:
    """A block for each measure, with methods down and probe sets across."""
    sets = results.probe_sets
    across = math.ceil(len(sets) / math.ceil(len(sets) / MOST_ACROSS))  # evenly
    lines = []
    for measure in measures:
        marked = _differing(results, measure)
        for start in range(0, len(sets), across):
            lines += _block(results, measure, sets[start : start + across], marked, intervals)
    is_long = max(len(results.shown(method)) for method in results.outcomes) > LONGEST_NAME
    first = rf"p{{{COLUMN_EMS - CELL_EMS * across:g}em}}" if is_long else "l"
    opening = [r"% Needs \usepackage{booktabs}.", r"\begin{table}", r"\centering"]
    opening += [rf"\caption{{{_caption(results, intervals)}}}", r"\smallskip\small"]
    opening += [
        r"\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{@{{}}{first}{'c' * across}}}",
    ]
    closing = [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*opening, r"\toprule", *lines[1:], *closing])


def _differing(results: Results, measure: str) -> set[tuple[str, str]]:
    """The methods and probe sets that differ from the first method."""
    first = next(iter(results.outcomes))
    tests = (one for one in results.compare(measure) if one["against"] == first)
    return {(one["method"], one["probe_set"]) for one in tests if one["p_holm"] < SIGNIFICANT}


def _block(
    results: Results, measure: str, sets: list[str], marked: set[tuple[str, str]], intervals: bool
) -> list[str]:
    def row(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    def best(name: str) -> str:
        values = [outcome.rows[name].value(measure) for outcome in results.outcomes.values()]
        known = [value for value in values if not math.isnan(value)]
        return rate((min if "eer" in measure else max)(known), measure) if known else ""

    headings = [_heading(results.shown(name)) for name in sets]
    lines = [r"\midrule", row([rf"{TITLES[measure]} (\%)", *headings]), r"\midrule"]
    for method, outcome in results.outcomes.items():
        cells = [_text(results.shown(method), r"\allowbreak{}")]
        for name in sets:
            value = rate(outcome.rows[name].value(measure), measure)
            cell = rf"\textbf{{{value}}}" if value == best(name) else _text(value)
            cell += r"\rlap{$^{*}$}" * ((method, name) in marked)
            low, high = outcome.rows[name].interval(measure)
            if intervals and not math.isnan(low):
                ends = "--".join(f"{end:.{0 if high > 10 else 1}f}" for end in (low, high))
                both = rf"{cell}\\[-3pt]\scriptsize {ends}"
                cell = rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{both}\end{{tabular}}"
            cells.append(cell)
        lines.append(r"\raggedright " + row(cells))
    return lines


def _heading(name: str) -> str:
    """On several lines, if it is long."""
    words = re.split(r" +|(?<=_)(?=\w)", name) if len(name) > LONGEST_HEADING else [name]
    lines = r"\\".join(map(_text, words))
    return rf"\shortstack{{{lines}}}" if len(words) > 1 else lines


def _caption(results: Results, intervals: bool) -> str:
    lines = results.description.splitlines()
    own = [line for line in lines if not line.startswith(("Paper:", "Each "))]
    own += ["Under each rate is its 95 % interval."] * intervals
    caption = _text(" ".join(own))
    if len(results.outcomes) > 1:
        first = _text(results.shown(next(iter(results.outcomes))))
        test = rf"paired by subject, $p<{SIGNIFICANT}$ after Holm's correction"
        caption += rf" The best is in bold. $^{{*}}$Differs from {first}: {test}."
    return caption


def _text(raw: str, between: str = "") -> str:
    """Users' text as text. `between` goes after the signs at which a recipe may be broken."""
    signs = re.sub(r"\s+", " ", raw)
    breaks = "/:+@_=" if len(raw) > LONGEST_NAME else ""
    return "".join(_SIGNS.get(sign, sign) + between * (sign in breaks) for sign in signs)
