"""The flags that say how to read the data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from siftvote.cli.options.groups import Text, Texts, in_panel

_usual, _file, _data = in_panel(None), in_panel("File"), in_panel("Data")


@dataclass
class FileOptions:
    id: Annotated[Text, _file("The column that names the rows.")] = None
    labels: Annotated[Path | None, _usual("A sample sheet, joined by the samples' names.")] = None
    sheet: Annotated[Text, _file("A workbook's sheet, by name or number.")] = None
    samples_in: Annotated[Text, _file("rows or columns.")] = None
    block: Annotated[Text, _file("Which of an export's blocks of samples to read, such as iBAQ.")] = None
    long: Annotated[Text, _file("A long table's columns: SAMPLE,FEATURE,VALUE.")] = None
    absent_as_zero: Annotated[
        bool, _file("Count features that a new file lacks as 0.", "--absent-as-zero")
    ] = False
    missing: Annotated[Texts, _file("A spelling of a missing value.")] = None
    separator: Annotated[Text, _file("The character between cells.")] = None
    decimal: Annotated[Text, _file("The decimal mark.")] = None
    encoding: Annotated[Text, _file("The text's encoding, such as cp1252.")] = None


@dataclass
class DataOptions:
    target: Annotated[Text, _usual("The class column, in the table or the sample sheet.")] = None
    groups: Annotated[
        Text, _usual("The column of subjects, or a regular expression on ids or file names.")
    ] = None
    no_groups: Annotated[bool, _data("Do not look for subjects.", "--no-groups")] = False
    batch: Annotated[Text, _usual("The column of plates, sites or cohorts.")] = None
    no_batch: Annotated[bool, _data("Do not look for batches.", "--no-batch")] = False
    order: Annotated[Text, _data("The column with each sample's place in the run.")] = None
    qc: Annotated[Text, _data("The class of the quality controls.")] = None
    covariates: Annotated[Texts, _usual("Columns of the table or the sheet, such as age,sex.")] = None
    drop: Annotated[Texts, _data("Leave out columns: names, ranges A:B or patterns QC*.")] = None
    columns: Annotated[Texts, _data("Use only these columns, given as for --drop.")] = None
    keep: Annotated[Texts, _data("Use a column that looks like an identifier or free text.")] = None
    nominal: Annotated[Texts, _data("A column whose numbers are codes.")] = None
    ordinal: Annotated[Texts, _data("An ordered column; for text, size=S<M<L.")] = None
    classes: Annotated[Texts, _data("Read only these classes, such as ill,well.")] = None
    exclude_classes: Annotated[Texts, _data("Leave out these classes, such as blanks.")] = None
    positive: Annotated[Text, _usual("The positive class.")] = None
    weights: Annotated[Text, _data("The column of case weights.")] = None
    frequency: Annotated[Text, _data("The column that counts the cases behind each row.")] = None
    numeric_target: Annotated[
        bool, _data("The target is a measurement (fit with chaid).", "--numeric-target")
    ] = False
    no_header: Annotated[bool, _file("The file has no column names.", "--no-header")] = False
    image_size: Annotated[
        Text, _data("HEIGHTxWIDTH at which to read and use images; 48x48 unless given.")
    ] = None
    crop: Annotated[Text, _data("What to cut out of each image: face or none.")] = None
    grey: Annotated[bool, _data("Ignore the colour of images.", "--grey")] = False
