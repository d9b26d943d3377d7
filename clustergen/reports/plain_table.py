"""A table as lines of text, in which no cell can steer the terminal."""

from collections.abc import Iterator, Sequence

from clustergen.findings import printable


def table_lines(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    """An empty line comes first."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield ""
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
