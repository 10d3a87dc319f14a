"""AnnData, BIOM, R and mzTab files, and the formats that are refused by name."""

import gzip
import json
import shutil
import subprocess
import sys
from types import MappingProxyType, SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import siftvote as sv

COUNTS = np.random.default_rng(0).poisson(3, (8, 5)) * 1.0
SAMPLES, GENES = list("KLMNOPQR"), ["ga", "gb", "gc", "gd", "ge"]
STATES, AGES = ["ill", "well"] * 4, [31, 55, 42, 67, 29, 50, 38, 61]


def check(source, stored, **options):
    """The matrix gives the features, and the descriptions only the roles."""
    data = sv.read_table(source, "state", **options)
    assert (list(data.X), data.ids.tolist(), data.y.tolist()) == (GENES, SAMPLES, STATES)
    np.testing.assert_array_equal(data.X, COUNTS)
    pd.testing.assert_frame_equal(sv.read_new(source, stored(data.reading)).X, data.X)
    return data


def put_sparse(group, matrix):
    for part in ("data", "indices", "indptr"):
        group[part] = getattr(matrix, part)


@pytest.fixture
def h5ad(tmp_path):
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file["X"], file["obs/age"], file["obs/_index"], file["var/_index"] = (
            np.log1p(COUNTS),
            AGES,
            SAMPLES,
            GENES,
        )
        file["obs/state/codes"], file["obs/state/categories"] = [0, 1] * 4, ["ill", "well"]
        file["obs/state"].attrs["ordered"] = False
        file["obs"].attrs.update({"_index": "_index", "column-order": ["state", "age"]})
        file["var"].attrs.update({"_index": "_index", "column-order": []})
        file.create_group("uns/log1p")
        put_sparse(layer := file.create_group("layers/counts"), sparse.csr_array(COUNTS))
        layer.attrs.update({"encoding-type": "csr_matrix", "shape": COUNTS.shape})
    return tmp_path / "a.h5ad"


def test_an_anndata_file_and_its_layers(h5ad, stored):
    assert check(h5ad, stored, block="counts").reading.values == "counts"
    data = sv.read_table(h5ad, "state", covariates="age")
    assert (data.reading.values, data.X["age"].tolist()) == ("ln", AGES)
    assert "`block='counts'`" in " ".join(data.notes)


def test_another_layer_never_stands_in_for_the_one_trained_on(h5ad):
    reading = sv.read_table(h5ad, "state", block="counts").reading
    with h5py.File(h5ad, "a") as file:
        del file["layers"]
    with pytest.raises(sv.SiftvoteError, match="trained on 'counts'.*`block='X'`"):
        sv.read_new(h5ad, reading)


def test_an_anndata_object(stored):
    class AnnData(SimpleNamespace):
        obs, var = pd.DataFrame({"state": STATES, "ga": AGES}, SAMPLES), pd.DataFrame(index=GENES)
        layers = uns = MappingProxyType({})

    check(AnnData(X=sparse.csr_matrix(COUNTS)), stored)


def test_an_absent_library_gives_its_command_and_a_cut_file_one_line(h5ad, saved, monkeypatch):
    with pytest.raises(sv.SiftvoteError, match="Check that it is whole"):
        sv.read_table(saved(h5ad.read_bytes()[:3000]))
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(sv.SiftvoteError, match=r"pip install 'siftvote\[formats\]'"):
        sv.read_table(h5ad)


@pytest.mark.parametrize("form", ["dense", "sparse", "hdf5"])
def test_biom(form, tmp_path, stored):
    path, lineages = tmp_path / "table.biom", [["Bacteria", gene] for gene in GENES]
    if form == "hdf5":
        with h5py.File(path, "w") as file:
            file["sample/ids"], file["observation/ids"], file["sample/metadata/state"] = (
                SAMPLES,
                GENES,
                STATES,
            )
            file["observation/metadata/taxonomy"] = lineages
            put_sparse(file.create_group("observation/matrix"), sparse.csr_array(COUNTS.T))
    else:
        cells = [[int(i), int(j), COUNTS[j, i]] for j, i in np.argwhere(COUNTS)]
        table = {
            "rows": [{"id": one[1], "metadata": {"taxonomy": one}} for one in lineages],
            "columns": [{"id": a, "metadata": {"state": b}} for a, b in zip(SAMPLES, STATES, strict=True)],
            "data": cells if form == "sparse" else COUNTS.T.tolist(),
        }
        path.write_text("# A remark\n" * (form == "dense") + json.dumps(table | {"matrix_type": form}))
    reading = check(path, stored).reading
    assert (reading.values, reading.annotations.columns["taxonomy"][0]) == ("counts", "Bacteria; ga")


def test_a_biom_table_of_words_and_a_draft_of_mztab_are_refused(saved):
    table = {"matrix_type": "dense", "matrix_element_type": "unicode", "data": [["sky"]]}
    with pytest.raises(sv.SiftvoteError, match="holds words"):
        sv.read_table(saved(json.dumps(table | {"rows": [{"id": "a"}], "columns": [{"id": "b"}]})))
    with pytest.raises(sv.SiftvoteError, match="no abundances by assay"):
        sv.read_table(saved("MTD\trun_0-title\tA\nPRH\taccession\tprotein_abundance_sub[1]\nPRT\tP1\t5\n"))


def test_mztab_with_a_mass_in_both_tables(saved):
    text = (
        "MTD mzTab-version 2.0.0-M\nSMH SML_ID SMF_ID_REFS exp_mass_to_charge abundance_assay[1]\n"
        "SML 1 1|2 200.1 5\nSML 2 3 300.2 7\n"
        "SFH SMF_ID exp_mass_to_charge retention_time_in_seconds\nSMF 1 200.2 30\nSMF 3 300.3 45\n"
    )
    data = sv.read_table(saved(text.replace(" ", "\t")))
    assert data.X.to_dict("records") == [{"200.1000@30.00": 5, "300.2000@45.00": 7}]


def test_mztab_reads_the_molecules_alone(saved, stored):
    assays = [f"assay[{k + 1}]" for k in range(8)]
    amounts = [f"abundance_{assay}" for assay in assays]
    lines = [
        ["MTD", "mzTab-version", "2.1.0-M", "", ""],
        *(["MTD", assay, name] for assay, name in zip(assays, SAMPLES, strict=True)),
        ["MTD", "study_variable_group[1]", "[,,state,]"],
        ["MTD", "study_variable_group[1]-study_variable_refs", "study_variable[1]|study_variable[2]"],
        *(["MTD", f"study_variable[{k + 1}]", STATES[k]] for k in (0, 1)),
        *(["MTD", f"study_variable[{k + 1}]-assay_refs", "| ".join(assays[k::2])] for k in (0, 1)),
        ["SMH", "SML_ID", "chemical_name", *amounts, "abundance_study_variable[1]"],
        *(["SML", k, gene, *COUNTS[:, k], 9] for k, gene in enumerate(GENES)),
        [],
        ["SFH", "SMF_ID", *amounts],
        ["SMF", 1, *AGES],
    ]
    text = "\n".join("\t".join(map(str, line)) for line in lines)
    assert check(saved(text), stored).reading.values == "amounts"
    check(saved(text.replace("\t", ";;")), stored)
    check(saved(text.replace("\nSML", "\nSml", 1)), stored)
    with pytest.raises(sv.SiftvoteError, match="shorter than its header"):
        sv.read_table(saved(text[:-9]))


# The two classes have the slots of Bioconductor's, which need not be installed.
R_OBJECTS = """
m <- t(as.matrix(read.csv("counts.csv", row.names = 1)))
p <- data.frame(state = factor(rep(c("ill", "well"), 4)), age = c(NA, 2:8), row.names = colnames(m))
saveRDS(m, "matrix.rds")
saveRDS(cbind(p[1], t(m)), "frame.rds", compress = "xz")
saveRDS(data.frame(p[1], spectra = I(t(m))), "nested.rds", version = 2)
fit <- lm(age ~ state, p)
saveRDS(fit, "fit.rds")
save(m, p, fit, file = "pair.rda")
X <- t(m)
state <- p$state
untagged <- pairlist(1, 2)
save(X, state, untagged, file = "xy.rda")
saveRDS(list(train = list(X = as.data.frame(X), state = state), state = rev(state)), "list.rds")
q <- p
save(p, q, file = "two.rda")
S4 <- function(...) { x <- methods:::.defaultPrototype; attributes(x) <- list(...); x }
saveRDS(S4(assayData = list2env(list(exprs = m), parent = emptyenv()), phenoData = S4(data = p)), "eset.rds")
saveRDS(S4(
  assays = S4(data = S4(listData = list(counts = unname(m), logcounts = log2(m + 1)))),
  colData = S4(listData = as.list(p), rownames = colnames(m)), NAMES = rownames(m)
), "se.rds")
"""


def test_what_r_writes(tmp_path, stored):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    pd.DataFrame(COUNTS, SAMPLES, GENES).to_csv(tmp_path / "counts.csv")
    subprocess.run(["Rscript", "-"], input=R_OBJECTS, text=True, cwd=tmp_path, check=True)
    for name in ["frame.rds", "nested.rds", "pair.rda", "xy.rda", "list.rds", "eset.rds", "se.rds"]:
        data = check(tmp_path / name, stored)
    assert data.reading.values == "counts"
    assert sv.read_table(tmp_path / "se.rds", "state", block="logcounts").reading.values == "log2"
    check(tmp_path / "matrix.rds", stored, labels=pd.DataFrame({"sample": SAMPLES, "state": STATES}))
    with pytest.raises(sv.SiftvoteError) as question:
        sv.read_table(tmp_path / "two.rda", "state")
    assert question.value.answers == [{"sheet": "p"}, {"sheet": "q"}]
    with pytest.raises(sv.SiftvoteError, match="R lm holds no data frame"):
        sv.read_table(tmp_path / "fit.rds", "state")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'<?xml version="1.0"?>\n<indexedmzML xmlns="">', "mzML"),
        (gzip.compress(b"##fileformat=VCFv4.2\n#CHROM\tPOS\n", mtime=0), "VCF"),
        (b"[CEL]\r\nVersion=3", "CEL"),
        (b"IDAT\x03\0\0\0", "IDAT"),
        (b"FCS3.1      58", "FCS"),
        (b"MATLAB 7.3 MAT-file, Platform", "MATLAB"),
        (b"%PDF-1.7", "PDF"),
        (b"PK\x03\x04\0\0word/document.xml", "Word"),
        (b'[\n {"class": "a", "x": 1}]', "JSON"),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_a_known_format_is_refused_by_name(content, name, saved):
    path = saved(content, ".bin")
    for source in (path, path.parent):
        with pytest.raises(sv.SiftvoteError, match=f"{name}.* files are not read"):
            sv.Study(source)


@pytest.mark.parametrize("first", ["IDAT", "SK", "[id]", "FCS3.1", "PEPE", "MATLAB"])
def test_a_heading_is_no_format(first, saved):
    assert len(sv.read_table(saved(f"{first}\tclass\n1.5\ta\n2.5\tb\n", ".raw"), "class")) == 2
