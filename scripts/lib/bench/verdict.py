"""Prints one line of the benchmark: both medians, the ratio and its range, the target, a verdict."""

import argparse
import sys
from pathlib import Path
from statistics import median

# For each unit: the factor from what a series holds, and the format. Memory is recorded in KiB.
UNITS = {
    "s": (1.0, ".2f"),
    "B": (1.0, ".0f"),
    "MB": (1024 / 1e6, ".1f"),
    "MB/s": (1e-6, ".0f"),
    "req/s": (1.0, ".0f"),
}


def read_series(path: Path, factor: float) -> list[float]:
    values = [float(word) * factor for word in path.read_text().split()]
    if not values or min(values) <= 0:
        sys.exit(f"error: nothing was measured for '{path.stem}': {values}")
    return values


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what")
    parser.add_argument("unit", choices=UNITS)
    parser.add_argument("ours", type=Path)
    parser.add_argument("peer")
    parser.add_argument("theirs", type=Path, help="a value for each of ours, or one for all")
    parser.add_argument("--errors", type=int, help="any is a miss")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--at-most", type=float, help="the median of ours / theirs")
    target.add_argument("--at-least", type=float, help="the median of ours / theirs")
    target.add_argument("--times-faster", type=float, help="the median of theirs / ours")
    target.add_argument("--under", type=float, help="each of ours")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    factor, shape = UNITS[args.unit]
    ours, theirs = read_series(args.ours, factor), read_series(args.theirs, factor)
    if len(theirs) == 1:
        theirs *= len(ours)
    ratios = [b / a if args.times_faster else a / b for a, b in zip(ours, theirs, strict=True)]
    ratio = median(ratios)

    if args.at_most:
        target, held = f"at most {args.at_most:g}x", ratio <= args.at_most
    elif args.at_least:
        target, held = f"at least {args.at_least:g}x", ratio >= args.at_least
    elif args.times_faster:
        target, held = f"{args.times_faster:g}x faster", ratio >= args.times_faster
    else:
        target, held = f"under {args.under:g} {args.unit}", max(ours) < args.under
    if args.errors is not None:
        target += f", no error (had {args.errors})"
        held = held and args.errors == 0

    digits = 4 if args.unit == "B" else 2
    spread = f"{ratio:.{digits}f}x [{min(ratios):.{digits}f}-{max(ratios):.{digits}f}]"
    print(
        f"{args.what:<36} {median(ours):>8{shape}} {args.unit:<5}"
        f" {args.peer:>17} {median(theirs):>8{shape}} {args.unit:<5}"
        f" {spread:>23}  {target:<14} {'ok' if held else 'MISSED'}"
    )


if __name__ == "__main__":
    main()
