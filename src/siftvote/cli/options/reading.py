"""The flags that say how to read the data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from siftvote.cli.options.groups import Text, Texts, in_panel

_file, _data = in_panel("File"), in_panel("Data")


@dataclass
class FileOptions:
    id: Annotated[Text, _file("The column that names the rows.")] = None
    sheet: Annotated[Text, _file("A workbook's sheet, by name or number.")] = None
    samples_in: Annotated[Text, _file("rows or columns.")] = None
    missing: Annotated[Texts, _file("A spelling of a missing value.")] = None
    separator: Annotated[Text, _file("The character between cells.")] = None
    decimal: Annotated[Text, _file("The decimal mark.")] = None
    encoding: Annotated[Text, _file("The text's encoding, such as cp1252.")] = None


@dataclass
class DataOptions:
    target: Annotated[Text, _data("The class column. An ARFF's last attribute unless given.")] = None
    groups: Annotated[
        Text, _data("The column of subjects, or a regular expression on ids or file names.")
    ] = None
    drop: Annotated[Texts, _data("Leave out a column, a range A:B or a pattern QC*. Repeatable.")] = None
    columns: Annotated[Texts, _data("Use only these columns, given as for --drop.")] = None
    keep: Annotated[Texts, _data("Use a column that looks like an identifier or free text.")] = None
    nominal: Annotated[Texts, _data("A column whose numbers are codes.")] = None
    ordinal: Annotated[Texts, _data("An ordered column; for text, size=S<M<L.")] = None
    labels: Annotated[Path | None, _data("A second file with the classes, joined by id.")] = None
    classes: Annotated[Texts, _data("Read only this class. Repeatable.")] = None
    exclude_classes: Annotated[Texts, _data("Leave out this class, such as QC. Repeatable.")] = None
    positive: Annotated[Text, _data("The positive class.")] = None
    weights: Annotated[Text, _data("The column of case weights.")] = None
    frequency: Annotated[Text, _data("The column that counts the cases behind each row.")] = None
    numeric_target: Annotated[
        bool, _data("The target is a measurement (fit with chaid).", "--numeric-target")
    ] = False
    no_header: Annotated[bool, _file("The file has no column names.", "--no-header")] = False
    image_size: Annotated[
        Text, _data("HEIGHTxWIDTH at which to read and use images; 48x48 unless given.")
    ] = None
