"""What every benchmark prints: notes on its way, a table, and a last line of JSON."""

import json
import math
import sys
from pathlib import Path


def percentile(values, percent):
    """By nearest rank, so always a value that was measured; None of no values."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else None


def peak_megabytes(pid):
    """As Linux has recorded it, so that no peak falls between two looks."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(next(line for line in lines if line.startswith("VmHWM")).split()[1]) * 1024 // 10**6


def note(text):
    print(text, file=sys.stderr, flush=True)


def print_table(rows):
    """`rows` maps each row's name to its figures, by column."""
    columns = list(next(iter(rows.values())))
    lines = [["", *columns], *([name, *(_cell(row[column]) for column in columns)] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print(flush=True)


def print_json(figures):
    print(json.dumps(_rounded(figures)))


def _cell(value):
    return "-" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"


def _rounded(value):
    if isinstance(value, dict):
        return {key: _rounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_rounded(inner) for inner in value]
    return round(value, 2) if isinstance(value, float) else value
