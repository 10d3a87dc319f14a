"""MetaboAnalyst's table with samples in columns. With samples in rows, its table is a plain one."""

from siftvote.io.layouts.named import Layout


class _BlankCorner(Layout):
    """As its own downloads have. A title above a column of labels has other blanks."""

    def has_header(self, rows: list[list[str]], i: int) -> bool:
        return all(rows[i][1:]) and super().has_header(rows, i)


TABLE = Layout("a MetaboAnalyst table", signs=("Samples?|#?Name",), second_row="Label|#CLASS.*")
DOWNLOAD = _BlankCorner(TABLE.title, signs=("^",), second_row="Label")
