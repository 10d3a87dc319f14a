import csv
import gzip
import hashlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftvote import SiftvoteError, read_table
from siftvote.io.cells import NUMBER, parse_numbers, text_array


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_line(frame, position, line):
    lines = text(frame).splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


def grouped(frame, thousands, decimal):
    swap = str.maketrans({",": thousands, ".": decimal})
    spelt = {name: [f"{x:,}".translate(swap) for x in frame[name]] for name in ("mass", "ratio", "cells")}
    return frame.assign(**spelt)


FORMS = {
    "plain": text,
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "decimal comma": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: text(f, decimal=","),
    "thousands commas": lambda f: text(grouped(f, ",", ".")),
    "thousands points": lambda f: text(grouped(f, ".", ","), sep=";"),
    "thousands spaces": lambda f: text(grouped(f, "\xa0", ","), sep=";"),
    "crlf": lambda f: text(f, lineterminator="\r\n"),
    "cr": lambda f: text(f, lineterminator="\r"),
    "byte-order mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows": lambda f: text(f, sep=";").encode("cp1252"),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "title": lambda f: "Results, second batch\n\n" + text(f),
    "padded title": lambda f: "Results,,,,,\nExported,today,,,,\n,,,,,\n" + text(f),
    "two header rows": lambda f: "Sample,Sample,Assay,Assay,Assay,Place\n" + text(f),
    "units": lambda f: with_line(f, 1, ",,mg,%,per ml,"),
    "empty rows": lambda f: with_line(f, 4, ",,,,,\n\n   "),
    "totals": lambda f: text(f) + f"Total,,{f.mass.sum():.2f},,,\n",
    "footnote": lambda f: text(f) + "\n* measured at noon\n",
    "empty columns": lambda f: "".join(f",{line},,\n" for line in text(f).splitlines()),
    "separator after rows": lambda f: text(f).replace("\n", ",\n").replace("site,", "site"),
    "padding": lambda f: text(f, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "header case": lambda f: text(f).replace("class", " Class "),
    "write.csv": lambda f: text(
        f.set_index("sample_id"), index=True, index_label="", quoting=csv.QUOTE_NONNUMERIC
    ),
    "write.table": lambda f: text(f, sep=" ", quoting=csv.QUOTE_NONNUMERIC).removeprefix('"sample_id" '),
    "samples in columns": lambda f: text(f.T, index=True, header=False),
    "titled, in columns": lambda f: "Peak table\n" + text(f.T, index=True, header=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_reads_alike(study, saved, form):
    data = read_table(saved(FORMS[form](study)), "class")
    assert data.X.to_dict("list") == study.iloc[:, 2:].to_dict("list")
    assert data.X["site"].dtype == "category"
    assert data.y.tolist() == study["class"].tolist()
    assert data.ids.tolist() == study["sample_id"].tolist()
    assert data.warnings == []
    assert data.unlabelled is None


def encoded(study, names, encoding):
    return text(study.drop(columns="site").assign(**{"class": np.repeat(names, 15)})).encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["β", "≥5"]),
        ("utf-8", ["é", "b"]),
        ("utf-8", ["✅", "❌"]),
        ("cp1252", ["très", "peu"]),
        ("cp1251", ["здоровый", "больной"]),
        ("gb18030", ["健康", "患者"]),
    ],
)
def test_encodings_are_found(study, saved, encoding, names):
    assert set(read_table(saved(encoded(study, names, encoding)), "class").y) == set(names)


def test_a_code_page_is_named_and_can_be_set(study, saved):
    names = ["けんこうな人", "びょうきの人"]
    path = saved(encoded(study, names, "cp932"))
    assert any("`encoding`" in note for note in read_table(path, "class").notes)
    assert set(read_table(path, "class", encoding="cp932").y) == set(names)


def test_many_samples_in_columns(saved):
    frame = pd.DataFrame(
        {
            "id": [f"β{row}" for row in range(1200)],
            "class": ["é", "b"] * 600,
            "x": np.random.default_rng(0).random(1200),
        }
    )
    data = read_table(
        saved(text(frame.T, index=True, header=False, sep=";").replace(".", ",").strip()), "class"
    )
    assert [data.ids.tolist(), data.y.tolist(), data.X["x"].tolist()] == frame.T.to_numpy().tolist()


@pytest.mark.parametrize("options", [{}, {"lineterminator": "\r\n"}, {"quoting": csv.QUOTE_NONNUMERIC}])
def test_wide_file_agrees_with_pandas(saved, options):
    values = np.random.default_rng(0).normal(size=(12, 1500))
    values[values > 2] = np.nan
    frame = pd.DataFrame(values).add_prefix("g").assign(kind=list("ab") * 6)
    path = saved(frame, **options)
    data = read_table(path, "kind")
    np.testing.assert_array_equal(data.X, values)
    assert data.class_counts == {"a": 6, "b": 6}
    assert data.checksum == hashlib.sha256(path.read_bytes()).hexdigest()


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=200), st.sampled_from(".,"), st.booleans())
def test_numbers_survive_their_spelling(values, decimal, padded):
    cells = [(" " if padded else "") + repr(value).replace(".", decimal) for value in values]
    parsed, kinds = parse_numbers(text_array(cells), decimal)
    assert parsed.tolist() == values
    assert (kinds == NUMBER).all()


def test_signs_and_units_around_numbers():
    parsed, _ = parse_numbers(text_array(["50%", "$1,200.5", "\N{MINUS SIGN}3", "+2", "1,2", "0x10"]))
    np.testing.assert_array_equal(parsed, [50, 1200.5, -3, 2, np.nan, np.nan])


def test_a_doubtful_decimal_mark_is_not_guessed(saved):
    path = saved("class;x\na;1,234\nb;2,500\n")
    with pytest.raises(SiftvoteError, match=r"'1,234'.*`decimal"):
        read_table(path, "class")
    assert read_table(path, "class", decimal=",").X["x"].tolist() == [1.234, 2.5]
    assert read_table(path, "class", decimal=".").X["x"].tolist() == [1234, 2500]


def test_class_name_in_the_corner(saved):
    turned = read_table(saved("class,a,a,b,b\nx,1,5,2,4\ny,3,1,4,1\n"), "class")
    plain = read_table(saved("class,x,y\na,1,3\na,5,1\nb,2,4\nb,4,1\n"), "class")
    pd.testing.assert_frame_equal(turned.X, plain.X)
    assert turned.y.tolist() == plain.y.tolist() == list("aabb")


def test_no_header(saved):
    data = read_table(saved("1.5,2,a\n0.5,7,b\n"), target="3", header=False)
    assert data.X.to_dict("list") == {"1": [1.5, 0.5], "2": [2, 7]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (",,\n,,\n", "empty"),
        ("class,x\n", "no rows"),
        ("clas,x\na,1\n", "Did you mean 'clas'"),
        ("id,s1,s2,s3,s4\nclasses,a,a,b,b\nx,1,2,3,4\n", "Did you mean 'classes'"),
        ("class,x,y\na,1,2\nb,3,4\nb,5\n", "Line 4 has 2 cells"),
        ("class,x,y\na,1,2\nb,3,4,5\nb,5,1\n", "Line 3 has 4 cells"),
        ("class,x,y,z\na,1,2\nb,3,4\nb,5,1\n", "Line 1 has 4 cells"),
        ('class,x\na,1\nb,"2\nb,3\na,4\n', "Line 3.*quotation"),
        ("class;x\na;1.5\nb;2.5\nb;3,5,1\n", "'3,5,1'.*decimal mark"),
        ("class,class,x\na,b,1\nb,a,2\n", "Several columns"),
        ("class\na\nb\n", "no column left"),
        (gzip.compress(b"class,x\na,1\n", mtime=0)[:-6], "cut short"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
        (b"PAR1\x15 cut", "Parquet"),
        (b"$FL2 cut", "SPSS"),
        (bytes(range(256)) * 4, "not a table"),
    ],
)
def test_bad_files_get_a_clear_error(saved, content, message):
    with pytest.raises(SiftvoteError, match=message):
        read_table(saved(content), "class")


def test_absent_file(tmp_path):
    with pytest.raises(SiftvoteError, match="cannot be opened"):
        read_table(tmp_path / "absent.csv")


@given(st.text(alphabet='ab1.,;"\n\r <-@{}:', max_size=60), st.sampled_from([None, "a"]))
def test_any_text_is_read_or_refused(tmp_path_factory, content, target):
    path = tmp_path_factory.mktemp("any") / "table.csv"
    path.write_text(content)
    try:
        data = read_table(path, target)
    except SiftvoteError as error:
        assert "\n" not in str(error)
    else:
        assert len(data.ids) == len(data.X) > 0
