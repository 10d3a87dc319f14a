"""Invented values, laid out as many programs export them.

Each function takes the samples' names and their values as (features, samples), and gives the file's text.
"""

import numpy as np
import pandas as pd

N_FEATURES = 14
NUMBERS = np.arange(N_FEATURES)
GENES = [f"GEN{k}" for k in NUMBERS]
PROTEINS = [f"P{10001 + k}" for k in NUMBERS]
COMPOUNDS = [f"compound {chr(97 + k)}" for k in NUMBERS]
MASSES, TIMES = (100.0123 + 31.7 * NUMBERS).round(4), (0.53 + 0.71 * NUMBERS).round(2)
PROGRAMS = {}


def program(first_feature):
    """Register a layout, with the name that its first feature should get."""

    def register(write):
        PROGRAMS[write.__name__] = write, first_feature
        return write

    return register


def class_of(name):
    return ["ill", "well"][int(name[-1]) % 2]


def block(heading, names, values):
    """Columns headed by a pattern of the sample's name, its number from 1 and its class."""
    values = np.broadcast_to(values, (N_FEATURES, len(names)))
    return {heading.format(name, n=k + 1, group=class_of(name)): values[:, k] for k, name in enumerate(names)}


def text(columns, sep="\t", **options):
    return pd.DataFrame(columns).to_csv(**{"sep": sep, "index": False, "lineterminator": "\n"} | options)


def lines(*rows, sep="\t"):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def long(names, values, of_samples, of_features, heading):
    columns = {name: np.tile(cells, N_FEATURES) for name, cells in of_samples.items()}
    columns |= {name: np.repeat(cells, len(names)) for name, cells in of_features.items()}
    return pd.DataFrame(columns | {heading: values.ravel()})


@program("ENSG00000000000")
def feature_counts(names, values):
    about = {"Geneid": [f"ENSG{k:011}" for k in NUMBERS], "Chr": 1 + NUMBERS % 3, "Start": 9000 * NUMBERS + 7}
    about |= {"End": 9000 * NUMBERS + 2500, "Strand": "+", "Length": 2493 + NUMBERS}
    remark = '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf" "-o" "counts.txt" \n'
    return remark + text(about | block("star/{0}/{0}_Aligned.sortedByCoord.out.bam", names, values))


@program("GEN0")
def counts_of_sequencer_files(names, values):
    return text({"gene": GENES} | block("{}_S{n}_L001_R1_001.fastq.gz", names, values))


@program("GEN0")
def counts_in_a_folder_each(names, values):
    return text({"gene": GENES} | block("results/{}/accepted_hits.bam", names, values))


@program("GEN0")
def htseq(names, values):
    totals = [[name, *[10**7] * len(names)] for name in ("__no_feature", "__ambiguous", "N_unmapped")]
    return text({"": GENES} | block("{}", names, values)) + lines(*totals)


@program("GEN0")
def deseq(names, values):
    about = {"gene_id": [f"ENSG{k:011}" for k in NUMBERS], "symbol": GENES, "baseMean": values.mean(axis=1)}
    tests = dict.fromkeys(["log2FoldChange", "lfcSE", "stat", "pvalue", "padj"], TIMES / 10)
    return text(about | tests | block("{}", names, values), ",")


@program("ENSG00000000000.5")
def gct(names, values):
    about = {"Name": [f"ENSG{k:011}.5" for k in NUMBERS], "Description": GENES}
    return f"#1.2\n{N_FEATURES}\t{len(names)}\n" + text(about | block("{}", names, values))


@program("GEN0")
def r_write_table(names, values):
    return lines(
        [f'"{name.replace("-", ".")}"' for name in names], *zip(GENES, *values.T, strict=True), sep=" "
    )


@program("GEN0")
def diann_matrix(names, values):
    about = {"Protein.Group": PROTEINS, "Protein.Names": [f"{gene}_HUMAN" for gene in GENES], "Genes": GENES}
    about |= {"First.Protein.Description": "", "N.Sequences": 3 + NUMBERS, "N.Proteotypic.Sequences": NUMBERS}
    return text(about | block("D:\\raw data\\2024030{n}_Exploris_{}_DIA.raw.dia", names, values))


@program("GEN0")
def diann_report(names, values):
    runs = {"File.Name": [f"/data/{name}.d" for name in names], "Run": names}
    table = long(names, values, runs, {"Protein.Group": PROTEINS, "Genes": GENES}, "PG.MaxLFQ")
    table.insert(4, "PG.Quantity", table["PG.MaxLFQ"] * 3)
    precursors = [
        table.assign(**{"Precursor.Id": table["Genes"] + ending, "Precursor.Quantity": table.index * 1.5 + k})
        for k, ending in enumerate(["K2", "R3"])
    ]
    return text(pd.concat(precursors))


@program("GEN0")
def spectronaut_pivot(names, values):
    about = {"PG.MolecularWeight": MASSES * 100, "PG.ProteinGroups": PROTEINS, "PG.Genes": GENES}
    counts = block("[{n}] {}.htrms.PG.NrOfPrecursorsIdentified", names, values % 9)
    return text(about | counts | block("[{n}] {}.htrms.PG.Quantity", names, values))


@program("GEN0")
def spectronaut_report(names, values):
    runs = {"R.Condition": list(map(class_of, names)), "R.FileName": names}
    runs["R.Replicate"] = np.arange(len(names)) // 2 + 1
    return text(
        long(names, values, runs, {"PG.ProteinAccessions": PROTEINS, "PG.Genes": GENES}, "PG.Quantity")
    )


@program("GEN0")
def fragpipe(names, values):
    about = {"Protein": [f"sp|{one}|X_HUMAN" for one in PROTEINS], "Protein ID": PROTEINS, "Gene": GENES}
    about |= {"Protein Length": 300 + NUMBERS, "Combined Spectral Count": 9 * NUMBERS}
    about |= block("{} Spectral Count", names, values % 9) | block("{} Intensity", names, values * 2)
    return text(about | block("{} MaxLFQ Intensity", names, values) | {"Indistinguishable Proteins": ""})


@program("GEN0")
def tmt_integrator(names, values):
    about = {
        "Index": GENES,
        "NumberPSM": NUMBERS + 2,
        "MaxPepProb": 0.99,
        "ReferenceIntensity": values[:, 0] + 5,
    }
    return text(about | block("{}", names, values))


@program("GEN0")
def proteome_discoverer(names, values):
    about = {"Checked": False, "Master": "Master Protein", "Accession": PROTEINS, "Coverage [%]": NUMBERS + 9}
    about |= {"# PSMs": NUMBERS * 7, "MW [kDa]": TIMES, "calc. pI": TIMES, "Gene Symbol": GENES}
    about |= {"Abundance Ratio: (ill) / (well)": TIMES, "Abundances (Grouped): ill": values[:, 0] + 1}
    about |= {"Abundances (Grouped): well": values[:, 0] + 2}
    about |= block("Abundances (Normalized): F{n}: Sample, {}, {group}", names, values)
    about |= block("Abundance: F{n}: Sample, {}, {group}", names, values * 2)
    return text(about | block("Found in Sample: F{n}: Sample, {}, {group}", names, "High"), quoting=1)


@program("GEN0")
def perseus(names, values):
    header, body = text(block("LFQ intensity {}", names, values) | {"Gene names": GENES}).split("\n", 1)
    return f"{header}\n" + lines(["#!{Type}E", *"E" * (len(names) - 1), "T"]) + body


@program("M100T32")
def xcms(names, values):
    about = {
        "": NUMBERS + 1,
        "name": [f"M{mz:.0f}T{60 * rt:.0f}" for mz, rt in zip(MASSES, TIMES, strict=True)],
    }
    about |= dict.fromkeys(["fold", "tstat", "pvalue"], TIMES / 10)
    about |= dict.fromkeys(["mzmed", "mzmin", "mzmax"], MASSES) | dict.fromkeys(
        ["rtmed", "rtmin"], TIMES * 60
    )
    about |= {"npeaks": 8 + NUMBERS % 3, "KO": NUMBERS % 4, "WT": NUMBERS % 5}
    samples = {name.replace("-", "."): cells for name, cells in block("{}", names, values).items()}
    return text(
        about | samples | {"isotopes": "", "adduct": "[M+H]+ 99.1", "pcgroup": NUMBERS // 2}, quoting=2
    )


@program("compound a")
def compound_discoverer(names, values):
    about = {"Tags": "", "Checked": False, "Name": [*COMPOUNDS[:-2], "", ""], "Formula": "C6 H12 O6"}
    about |= {"Annot. DeltaMass [ppm]": TIMES, "Calc. MW": MASSES - 1, "m/z": MASSES, "RT [min]": TIMES}
    about |= {"Area (Max.)": values.max(axis=1), "# ChemSpider Results": NUMBERS}
    about |= {"Group Area: ill": values[:, 0] + 1, "Group Area: well": values[:, 0] + 2}
    about |= block("Area: {}.raw (F{n})", names, values * 2) | block(
        "Norm. Area: {}.raw (F{n})", names, values
    )
    about |= block("Gap Status: {}.raw (F{n})", names, "No gap")
    return text(about | block("Peak Rating: {}.raw (F{n})", names, 7.5), ",")


@program("100.0123@0.53")
def mzmine_full(names, values):
    about = {"id": NUMBERS + 1, "area": values.max(axis=1), "rt": TIMES, "mz_range:min": MASSES, "mz": MASSES}
    for k, name in enumerate(names):
        own = {"feature_state": "DETECTED", "rt": TIMES, "area": values[:, k], "height": values[:, k] / 4}
        own |= {"intensity_range:min": 3.0, "mz": MASSES, "fwhm": 0.1}
        about |= {f"datafile:{name}.mzML:{figure}": cells for figure, cells in own.items()}
    return text(about, ",")


@program("compound a")
def ms_dial(names, values):
    about = {"Alignment ID": NUMBERS, "Average Rt(min)": TIMES, "Average Mz": MASSES}
    about |= {
        "Metabolite name": [*COMPOUNDS[:-1], "Unknown"],
        "Fill %": 1,
        "MS/MS spectrum": "50.1:20 80.2:99",
    }
    corner, n = [""] * (len(about) - 1), len(names)
    above = lines(
        [*corner, "Class", *map(class_of, names), *["NA"] * 4],
        [*corner, "File type", *["Sample"] * n, *["NA"] * 4],
        [*corner, "Injection order", *range(1, n + 1), *["NA"] * 4],
        [*corner, "Batch ID", *[1] * n, "Average", "Average", "Stdev", "Stdev"],
    )
    table = pd.DataFrame(about | block("{}", names, values))
    means = pd.DataFrame(values[:, [0] * 4] + 0.5, columns=["ill", "well"] * 2)
    return above + text(pd.concat([table, means], axis=1))


@program("compound a")
def metabolon(names, values):
    about = {"PATHWAY SORTORDER": NUMBERS + 1, "BIOCHEMICAL": COMPOUNDS, "SUPER PATHWAY": "Lipid"}
    about |= {"COMP ID": 500 + 7 * NUMBERS, "RI": 1000 + 90 * NUMBERS, "MASS": MASSES, "HMDB": "HMDB0000122"}
    corner = [""] * (len(about) - 1)
    above = lines([*corner, "CLIENT IDENTIFIER", *names], [*corner, "Group", *map(class_of, names)])
    return above + text(about | block("ACME-0{n}", names, values))


@program("compound a")
def metabolomics_workbench(names, values):
    factors = ["Factors", "-", *(f"State:{class_of(name)} | Tissue:plasma" for name in names)]
    return lines(
        ["Metabolite_name", "RefMet_name", *names],
        factors,
        *zip(COMPOUNDS, COMPOUNDS, *values.T, strict=True),
    )


@program("compound a")
def skyline(names, values):
    about = {"Molecule List Name": ["acids"] * N_FEATURES, "Molecule Name": COMPOUNDS, "Precursor Mz": MASSES}
    table = long(names, values, {"Replicate Name": names}, about, "Total Area")
    return text(table.assign(**{"Best Retention Time": table.index / 100}), ",")


@program("compound a")
def lipid_search(names, values):
    about = {"LipidIon": COMPOUNDS, "Class": "PC", "CalcMz": MASSES}
    about |= block("NormArea[{}]", names, "")
    return text(about | block("Area[{}]", names, values) | block("Rt[{}]", names, TIMES[:, None]))


@program("k__Bacteria; g__G0")
def biom(names, values):
    lineages = {"taxonomy": [f"k__Bacteria; g__G{k}" for k in NUMBERS]}
    table = {"#OTU ID": 4400 + 13 * NUMBERS} | block("{}", names, values * 1.0) | lineages
    return "# Constructed from biom file\n" + text(table)


@program("k__Bacteria|s__S0")
def metaphlan(names, values):
    about = {
        "clade_name": [f"k__Bacteria|s__S{k}" for k in NUMBERS],
        "NCBI_tax_id": [f"2|{k}" for k in NUMBERS],
    }
    return "#mpa_v30_CHOCOPhlAn_201901\n" + text(about | block("{}_profile", names, values))


@program("PWY-0: synthesis")
def humann(names, values):
    return text(
        {"# Pathway": [f"PWY-{k}: synthesis" for k in NUMBERS]} | block("{}_Abundance", names, values)
    )


@program("Otu000")
def mothur(names, values):
    about = {"label": 0.03, "Group": names, "numOtus": N_FEATURES}
    return text(about | {f"Otu{k:03}": values[k] for k in NUMBERS})


@program("GEN0")
def olink_long(names, values):
    samples = {"SampleID": names, "Sample_Type": ["SAMPLE"] * len(names), "PlateID": ["P1"] * len(names)}
    assays = {"OlinkID": [f"OID2{k:04}" for k in NUMBERS], "UniProt": PROTEINS, "Assay": GENES, "LOD": TIMES}
    table = long(names, values, samples, assays, "NPX")
    return text(table.assign(Count=table.index * 3, QC_Warning="PASS"), ";")


@program("GEN0")
def olink_wide(names, values):
    gap = [""] * (N_FEATURES + 3)
    return lines(
        ["Study", "Olink NPX Signature 1.5", *gap[2:]],
        ["NPX data", *gap[1:]],
        ["Panel", *["Olink Target 96 Inflammation"] * (N_FEATURES + 2)],
        ["Assay", *GENES, "Plate ID", "QC Warning"],
        ["Uniprot ID", *PROTEINS, "", ""],
        ["OlinkID", *(f"OID0{k:04}" for k in NUMBERS), "", ""],
        gap,
        *([name, *own, "plate 1", "Pass"] for name, own in zip(names, values.T, strict=True)),
        gap,
        ["LOD", *TIMES, "", ""],
        ["Missing Data freq.", *["3%"] * N_FEATURES, "", ""],
        sep=",",
    )


@program("GEN0")
def melted(names, values):
    return text(long(names, values, {"id": names}, {"variable": GENES}, "value"), ",")


@program("1000_at")
def geo(names, values):
    def row(label, pattern):
        return [f"!Sample_{label}", *(f'"{one}"' for one in block(pattern, names, 0))]

    accessions = row("geo_accession", "GSM90{n}")
    return lines(
        ["!Series_title", '"Invented, with ""quotes"""'],
        [],
        row("title", "{}"),
        accessions,
        ["!Sample_characteristics_ch1", *(f'"disease state: {class_of(name)}"' for name in names)],
        row("characteristics_ch1", "age: 4{n}"),
        ["!Sample_data_row_count", *['"14"'] * len(names)],
        ["!series_matrix_table_begin"],
        ['"ID_REF"', *accessions[1:]],
        *zip([f'"{1000 + k}_at"' for k in NUMBERS], *values.T, strict=True),
        ["!series_matrix_table_end"],
    )


@program("GEN0")
def nanostring(names, values):
    about = {"Code Class": "Endogenous", "Name": GENES, "Accession": [f"NM_{k:06}.1" for k in NUMBERS]}
    return text(about | block("20240301_cartridge_{}_0{n}.RCC", names, values), ",")


@program("GEN0")
def runs_with_slots(names, values):
    return text({"Genes": GENES} | block("{}_Slot1-{n}_1_55{n}.d", names, values))


@program("100.0123@0.53")
def maven(names, values):
    about = {"label": "", "groupId": NUMBERS + 1, "medMz": MASSES, "medRt": TIMES, "compound": ""}
    return text(about | block("{}", names, values), ",")


@program("GEN0")
def bead_array(names, values):
    about = {"SYMBOL": GENES} | block("{}.AVG_Signal", names, values)
    return text(
        about | block("{}.Avg_NBEADS", names, values % 30) | block("{}.BEAD_STDERR", names, values / 9)
    )


@program("compound a")
def classes_as_numbers(names, values):
    labels = [int(class_of(name) == "ill") for name in names]
    return lines(["Sample", *names], ["Label", *labels], *zip(COMPOUNDS, *values.T, strict=True), sep=",")


@program("compound a")
def mwtab(names, values):
    return lines(
        ["#METABOLOMICS WORKBENCH"],
        ["PR:PROJECT_TITLE", "Invented"],
        ["MS_METABOLITE_DATA_START"],
        ["Samples", *names],
        ["Factors", *(f"State:{class_of(name)}" for name in names)],
        *zip(COMPOUNDS, *values.T, strict=True),
        ["MS_METABOLITE_DATA_END"],
        ["#END"],
    )


def wells(names, values, *gap):
    """Rows that begin with a plate, a well, the sample and a scale factor."""
    return [["A", 13 + k % 4, name, 1 + k / 50, *gap, *values[:, k]] for k, name in enumerate(names)]


@program("compound a")
def biocrates(names, values):
    return lines(
        ["Plate Bar Code", "Well Position", "Sample Identification", "Sample Volume", *COMPOUNDS],
        ["", "", "", "Class", *["lipids"] * N_FEATURES],
        ["", "", "", "LOD (calc.)", *TIMES],
        *wells(names, values),
    )


@program("10000-28")
def somascan(names, values):
    return lines(
        ["^HEADER"],
        ["!Version", "1.2"],
        ["^TABLE_BEGIN"],
        [*[""] * 4, "SeqId", *(f"{10000 + k}-28" for k in NUMBERS)],
        [*[""] * 4, "UniProt", *PROTEINS],
        ["PlateId", "Subarray", "SampleId", "NormScale_20", *[""] * (N_FEATURES + 1)],
        *wells(names, values, ""),
    )


@program("GEN0")
def gct_with_descriptions(names, values):
    return lines(
        ["#1.3"],
        [N_FEATURES, len(names), 2, 2],
        ["id", "geneSymbol", "score", *names],
        ["diagnosis", "na", "na", *map(class_of, names)],
        ["age", "na", "na", *(40 + k % 7 for k in range(len(names)))],
        *zip(PROTEINS, GENES, TIMES, *values.T, strict=True),
    )


@program("compound a")
def kraken_reports(names, values):
    about = {"tot_all": values.sum(axis=1)} | block("{}_all", names, values)
    return text({"#perc": TIMES} | about | {"taxid": 500 + 9 * NUMBERS, "name": COMPOUNDS})


@program("P10001")
def msstats(names, values):
    runs = {"RUN": range(1, len(names) + 1), "originalRUN": names}
    table = long(names, values, runs, {"Protein": PROTEINS}, "LogIntensities")
    return text(table.assign(NumMeasuredFeature=table.index % 5), ",")


@program("compound a")
def multiquant(names, values):
    table = long(names, values, {"Sample Name": names}, {"Component Name": COMPOUNDS}, "Area")
    return text(table.assign(**{"Retention Time": table.index / 100}))
