"""Writing a measured value."""


def milliamperes(value_ma: float) -> str:
    """Return a current with about three figures that do not jump about.

    >>> [milliamperes(v) for v in (0.0541, 12.34, 250.0, 0.00042, float("nan"))]
    ['0.054', '12.3', '250', '0.00042', '—']
    """
    for least, decimals in ((100, 0), (10, 1), (1, 2), (0.01, 3), (0, 5)):
        if abs(value_ma) >= least:
            return f"{value_ma:.{decimals}f}"
    return "—"
