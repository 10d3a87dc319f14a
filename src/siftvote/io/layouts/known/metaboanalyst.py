"""MetaboAnalyst's table with samples in columns. With samples in rows, its table is a plain one."""

from siftvote.io.layouts.named import Layout

TABLE = Layout("a MetaboAnalyst table", signs=("Samples?|#?Name",), second_row="Label|#CLASS.*")
