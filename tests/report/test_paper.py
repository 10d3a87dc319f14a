"""The first screen, a tree's segments, and the tables and plots for a paper."""

import html
import pickle
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest

import siftvote as sv
from siftvote.report.canvas import labels
from siftvote.report.page import render
from siftvote.report.participants import participants


def patients(n, seed):
    rng = np.random.default_rng(seed)
    is_ill = rng.random(n) < 0.4
    genes = rng.normal(size=(n, 40)) + is_ill[:, None] * (np.arange(40) < 3)
    clinical = {"age": rng.normal(55 + 5 * is_ill, 8).round(), "sex": rng.choice(["F", "M"], n)}
    return pd.DataFrame(genes).add_prefix("g").assign(**clinical, state=np.where(is_ill, "ill", "well"))


@pytest.fixture(scope="module")
def run():
    study = sv.Study(patients(90, 0), "state", covariates="age,sex")
    return study.fit("pls-da", test=patients(60, 1), folds=3, jobs=1)


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    return run.write(tmp_path_factory.mktemp("run")).parent


def test_the_first_screen_has_three_lines_one_picture_and_contents_and_no_line_is_lost(run, folder):
    page = html.unescape((folder / "report.html").read_text(encoding="utf-8"))
    header = page.partition("</header>")[0]
    opening = re.findall("<p>(.*)</p>", header.partition('id="answer"')[2].partition("</div>")[0])
    assert len(opening) == 3 and opening[0] == run.answer[0]
    assert re.findall(r'<figure id="(\w+)', header) == ["roc_cohorts"]
    assert re.findall('href="#(.*?)"', header) == re.findall('<section id="(.*?)"', page)
    assert [page.count(line) for line in run.answer] == [1] * len(run.answer)


def test_participants_are_counted_by_class_and_cohort(run):
    table = run.tables["participants"].set_index("Characteristic")
    for cohort, frame in {"Discovery": patients(90, 0), "Validation": patients(60, 1)}.items():
        ill, cells = frame[frame["state"] == "ill"], table[f"{cohort}: ill"]
        assert cells["Samples"] == str(len(ill))
        assert cells["sex: F"] == f"{(ill['sex'] == 'F').sum()} ({(ill['sex'] == 'F').mean():.0%})"
        assert cells["age: median (quartiles)"].startswith(f"{ill['age'].median():g} (")


def test_participants_of_a_numeric_target_and_of_many_classes():
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=45), "y": np.arange(45.0) % 9})
    numbers, classes = (
        participants({"": sv.Study(frame, "y", numeric_target=is_numeric).data}).set_index("Characteristic")
        for is_numeric in (True, False)
    )
    assert numbers["All samples"].to_dict() == {"Samples": "45", "y: median (quartiles)": "4 (2 to 6)"}
    assert classes["All samples"].tolist() == ["45", *["5 (11%)"] * 9]


def test_the_cohorts_stand_side_by_side(run):
    table = run.tables["performance"].set_index(["samples", "measure"])["value"]
    assert table["Validation", "auc"] == run.summary["auc"]
    assert table["Discovery", "auc"] == run.summary["cross_validation"]["auc"]


@pytest.mark.parametrize(("name", "n_curves"), [("roc_cohorts", 2), ("roc_added_value", 3)])
def test_each_curve_has_the_area_in_its_legend(run, name, n_curves):
    ax = run.plots[name].figure().axes[0]
    keys = [re.findall(r"\d\.\d+", text.get_text()) for text in ax.get_legend().get_texts()]
    assert len(keys) == n_curves
    for line, (auc, low, high) in zip(ax.lines[1:], np.array(keys, dtype=float), strict=True):
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(auc, abs=0.004)
        assert low < auc < high


def test_calibrations_intervals_on_a_test_set_are_clopper_and_pearsons(run):
    ax = sv.plot_calibration(run.evaluation, Figure().add_subplot())
    for share, bar in zip(ax.lines[-1].get_ydata(), ax.collections[0].get_segments(), strict=True):
        np.testing.assert_allclose(bar[:, 1], binomtest(round(15 * share), 15).proportion_ci(), atol=0.05)


def test_the_checklist_names_only_files_that_were_written(run, folder):
    checklist = (folder / "report.html").read_text(encoding="utf-8").partition("TRIPOD+AI")[2]
    named = set(re.findall(r"\w+\.(?:csv|json|siftvote)", checklist.partition("</table>")[0]))
    assert (
        {"participants.csv", "subgroups.csv", "model.siftvote"}
        <= named
        <= {*run.summary["files"], "summary.json"}
    )
    assert run.methods.count("\n\n") >= 4


def test_the_workbook_has_every_table(run, folder):
    sheets = pd.read_excel(folder / "tables.xlsx", sheet_name=None)
    assert sheets.pop("contents")["file"].tolist() == sorted(path.name for path in folder.glob("*.csv"))
    assert {name: one.shape for name, one in sheets.items()} == {
        n: one.shape for n, one in run.tables.items()
    }
    np.testing.assert_allclose(sheets["markers"]["p"], run.tables["markers"]["p"])


def test_a_table_too_large_for_excel_gives_its_start_and_says_so(tmp_path):
    run = sv.Run("", 0, None, sv.Dataset(np.eye(2), np.array(["a", "b"])))
    run.files |= {
        "long.csv": pd.DataFrame({"x": range(2_000_000)}),
        "whole.csv": pd.DataFrame({"x": range(12_000)}),
        "wordy.csv": pd.DataFrame(["a" * 40_000]),
    }
    sheets = pd.read_excel(run.write(tmp_path).with_name("tables.xlsx"), sheet_name=None)
    assert sheets["contents"].set_index("sheet").loc["long (start)"].tolist() == [1000, "long.csv", 2_000_000]
    assert sheets["whole"]["x"].tolist() == list(range(12_000))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("d__Bacteria;p__Firmicutes;c__Clostridia;f__Lachnospiraceae;g__", "Lachnospiraceae"),
        (
            "gut:k__Bacteria|p__Fusobacteria|g__Fusobacterium|s__Fusobacterium_nucleatum",
            "Fusobacterium nucleatum",
        ),
        ("Bacteria;Firmicutes;Clostridia;Ruminococcaceae;uncultured", "Ruminococcaceae uncultured"),
        ("1-(1-enyl-palmitoyl)-2-arachidonoyl-GPE (P-16:0/20:4)*", "…GPE (P-16:0/20:4)*"),
        ("TG(16:0/18:1/20:1)", "TG(16:0/18:1/20:1)"),
        ("t__1", "t__1"),
    ],
)
def test_the_organism_or_compound_survives(name, shown):
    assert labels([name]) == [shown]


def survey(rates, n_unsure=12):
    region = np.repeat([1.0, 2.0, 3.0], 200)
    buys = np.where((np.arange(200) < 200 * np.array(rates)[:, None]).ravel(), "Yes", "No").astype(object)
    buys[np.linspace(150, 599, n_unsure).astype(int)] = "Don't know"
    return pd.DataFrame({"Q1": region, "Q2": np.arange(600) % 2.0, "Q9": buys})


def test_a_trees_report_opens_with_its_segments_in_the_surveys_words(tmp_path):
    pyreadstat.write_sav(
        survey([0.7, 0.45, 0.2]),
        tmp_path / "a.sav",
        column_labels={"Q1": "Home <region>", "Q2": "Has a car", "Q9": "Would buy"},
        variable_value_labels={"Q1": {1: "North", 2: "South", 3: "West"}},
    )
    run = sv.Study(tmp_path / "a.sav", "Q9").fit("chaid", folds=3, permutations=0)
    page = render(run)[0].partition('id="methods"')[0]
    opening = re.findall("<p>(.*)</p>", html.unescape(page))
    assert opening[0].startswith("The best segment is where Home <region> is North: 70.0% Yes of 200")
    assert opening[2] == run.answer[0] and opening[2].startswith("Held-out accuracy")
    outline = page.partition('class="outline"')[2].partition("</div>")[0]
    assert outline.count("--share") == len(run.tables["tree_nodes"])
    assert outline.count("<details") == outline.count("</details>") and "<region>" not in page
    words = re.sub("<[^>]*>", " ", page)
    words += "".join(re.findall("<text.*</text>", "".join(one._repr_svg_() for one in run.plots.values())))
    assert not re.findall(r"\bQ\d\b", words)


@pytest.mark.parametrize(("rare", "measure"), [("Don't know", "auc"), ("Carcinoma", "balanced_accuracy")])
def test_only_a_non_answer_loses_its_say_in_the_headline(rare, measure):
    frame = survey([0.3, 0.1, 0.02]).replace("Don't know", rare)
    assert sv.evaluate(sv.CHAID(), frame[["Q1"]], frame["Q9"], cv=2).leading_measure.name == measure


def test_a_tree_of_noise_does_not_open_with_a_segment():
    frame = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(200, 30))).add_prefix("x").assign(y=[0, 1] * 100)
    )
    run = sv.Study(frame, "y").fit("chaid", folds=3, permutations=0, alpha_split=0.9)
    assert len(run.tables["tree_nodes"]) > 1 and "The best segment is" not in render(run)[0]


def test_a_run_of_layers_can_go_to_another_process():
    frame = patients(40, 0).assign(id=lambda one: one.index.map("s{}".format))
    layers = {"a": frame[["id", "g0", "g1"]], "b": frame[["id", "g2", "g3"]]}
    run = sv.Study(layers, "state", labels=frame[["id", "state"]]).evaluate("pls-da", folds=2)
    assert pickle.loads(pickle.dumps(run)).answer == run.answer


def test_the_heat_map_shows_the_top_markers_high_in_their_class(run):
    ax = run.plots["heat_map"].figure().axes[0]
    rows, n_ill = [text.get_text() for text in ax.get_yticklabels()], run.data.class_counts["ill"]
    assert set(rows) == set(run.tables["markers"]["feature"][:20])
    assert [text.get_text() for text in ax.get_xticklabels()] == ["ill", "well"]
    shown = ax.images[0].get_array()[rows.index("g0")]
    expected = run.data.X["g0"][run.data.y == "ill"]
    assert np.corrcoef(shown[:n_ill], expected)[0, 1] == pytest.approx(1)
