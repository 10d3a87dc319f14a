"""The Broad Institute's GCT files. The second line gives the sizes, in version 1.3 of the metadata too."""

from siftvote.io.grid import Grid
from siftvote.io.layouts.named import Layout


def _corner(grid: Grid, header: int) -> tuple[int, int]:
    sizes = [int(cell) for cell in grid.row(header - 1)[:4] if cell.isdecimal()]
    return (sizes[3], sizes[2] + 1) if len(sizes) == 4 else (0, 2)


MATRIX = Layout("a GCT file", signs=(r"#1\.[23]",), header_offset=2, corner=_corner)
