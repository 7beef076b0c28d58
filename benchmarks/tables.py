"""What the benchmarks' tables share."""

from statistics import fmean, stdev


def markdown_table(header, rows, right=(), tight=False):
    """With no final newline. `right` has the titles of the right-aligned columns, and a `tight` rule has no spaces."""

    def line(cells):
        return f"| {' | '.join(map(str, cells))} |"

    rule = line("--:" if title in right else "---" for title in header)
    return "\n".join([line(header), rule.replace(" ", "") if tight else rule, *map(line, rows)])


def spread(values, sign=""):
    """The mean, and the standard deviation if there is one."""
    return f"{fmean(values):{sign}.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")
