"""A prepared column as arithmetic on its input column, for equations in the data's own units."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Formula:
    """The prepared column is `(term - centre) * factor`.

    Attributes
    ----------
    column : the input column's name.
    template : the term, with `{x}` for the value, as in "log10(max({x}, 0) + 0.5)".
    fill : what stands for a blank, in the column's own units; None if nearby rows decide it.
    zero_is_blank : whether a zero is filled too.
    category : for a 0/1 column, the category that makes it 1, which may be "(blank)".
    levels : for an ordinal column, the categories that count as 0, 1, 2 and so on.
    """

    column: str
    template: str = "{x}"
    fill: float | None = None
    zero_is_blank: bool = False
    centre: float = 0.0
    factor: float = 1.0
    category: str | None = None
    levels: tuple[str, ...] = ()

    @property
    def term(self) -> str:
        """The term in words, such as "log10(max(glucose, 0.2))" or "[site = a]"."""
        if self.category is not None:
            return f"[{self.column} = {self.category}]"
        return self.template.format(x=self.column)
