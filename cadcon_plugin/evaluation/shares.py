"""A share of a count, and how far it can be trusted."""

from collections.abc import Sequence


def share_interval(hits: int, total: int, level: float = 0.95) -> list[float] | None:
    """Wilson's interval, which holds at 0 and 1 and for few rows."""
    from scipy.stats import binomtest

    return [float(end) for end in binomtest(hits, total).proportion_ci(level, "wilson")] if total else None


def show_share(share: float | None, interval: Sequence[float] | None = None) -> str:
    if share is None:
        return "-"
    return f"{100 * share:.1f}" + (f" [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]" if interval else "")
