import base64
import html
import io
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits, load_wine
from sklearn.dummy import DummyClassifier

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.estimators.parts import describe
from siftvote.io.dataset import Dataset
from siftvote.recipes.comparison import compare
from siftvote.recipes.genetic import ga_boost, ga_nets
from siftvote.recipes.images import AdaAdaSVM
from siftvote.recipes.registry import recipes_for
from siftvote.recipes.trees import ga_chaid
from siftvote.report.canvas import labels
from siftvote.report.page import write_report
from siftvote.report.run import Run
from siftvote.validation.own import own_evaluation, own_importance
from siftvote.validation.samples import Samples
from siftvote.validation.stability import selection_stability

ODD_NAMES = ["<script>alert(1)</script>", "$x_1$ & $\\bad^$", "_=1+1"]
ALWAYS = {"confusion", "class_predictions", "roc", "calibration"}


@pytest.fixture(scope="module")
def data():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.set_axis([f"<b>${name}$" for name in X], axis=1)[::2]
    ids = np.array([f"<i>{row}" for row in X.index], dtype=object)
    return Dataset(
        X,
        np.array(ODD_NAMES, dtype=object)[y[::2]],
        ids,
        target="<u>",
        warnings=["Mind <this>."],
        checksum="abc123",
    )


@pytest.fixture(scope="module")
def run(data):
    model = sv.SVMEnsemble(9, 10, n_jobs=1, random_state=0).fit(data.X, data.y, ids=data.ids)
    samples = Samples.of([model], as_rows(data.X, ids=data.ids), data.y)
    return Run(
        "siftvote fit 'a<b>.csv'",
        7,
        "svm-ensemble",
        data,
        replace(own_evaluation(model, samples), importance=own_importance(model, samples, 0)),
        sv.permutation_test(sv.NaiveBayes(), data.X, data.y, n_permutations=19, cv=3, n_jobs=1),
        selection_stability(
            "cfs", data.X, data.y, cv=3, n_resamples=3, sizes=[1, 3], n_jobs=1, random_state=0
        ),
        model=model,
        positive=ODD_NAMES[1],
    )


@pytest.fixture(scope="module")
def written(run, tmp_path_factory):
    return write_report(run, tmp_path_factory.mktemp("run") / "report.html", figures="svg")


def figures_of(path):
    """The words of each plot on a page."""
    found = re.findall(r'<figure id="(\w+)".*?base64,([^"]+)', path.read_text(encoding="utf-8"), re.DOTALL)
    return {
        name: [text.strip() for text in ElementTree.fromstring(base64.b64decode(svg)).itertext()]
        for name, svg in found
    }


def test_the_page_opens_with_the_answer_and_ends_with_the_record(run, written):
    page = html.unescape(written[0].read_text(encoding="utf-8"))
    low, high = run.evaluation.intervals["accuracy"]
    expected = [
        f"{run.evaluation.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
        f"baseline of {run.evaluation.baseline:.1%}",
        "p = 0.05",
        "Mind <this>.",
        "<figure",
        "a voting ensemble of 9 support vector machines",
        run.command,
        "scikit-learn",
        "abc123",
    ]
    places = [page.index(text) for text in expected]
    assert places == sorted(places)


def test_every_plot_is_saved_and_all_but_the_spare_ones_are_on_the_page(written):
    extra = {"null", "null_and_members", "running_accuracy", "accuracy_histogram", "tuning"}
    expected = ALWAYS | extra | {"stability", "panels", "importance", "pca_class"}
    assert {path.stem for path in written[1:]} == expected
    assert set(figures_of(written[0])) == expected - {
        "class_predictions",
        "accuracy_histogram",
        "running_accuracy",
    }


def test_names_stay_text(written):
    page, figures = written[0].read_text(encoding="utf-8"), figures_of(written[0])
    assert not re.search(r"<(script|b|i|u|this|link)\b|(src|href)=\"(?!data:|#)", page)
    assert set(ODD_NAMES) <= set(figures["confusion"])
    assert f"Probability of {ODD_NAMES[1]}" in figures["calibration"]
    assert any(word.startswith(ODD_NAMES[1]) for word in figures["roc"])
    assert "<b>$proline$" in figures["importance"]


def test_chromium_shows_the_page(written, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "dump-dom",
        "hide-scrollbars",
        "window-size=1150,2400",
    ]
    flags += [f"user-data-dir={tmp_path / 'profile'}", f"screenshot={tmp_path / 'page.png'}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *(f"--{flag}" for flag in flags), written[0].as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert "&lt;script&gt;alert(1)" in shown
    assert "<script" not in shown
    # Only the bars of a plot that was really drawn have this much of the first colour.
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"))[:, 100:]
    assert (pixels == (0x00, 0x72, 0xB2)).all(axis=2).sum() > 5000


@pytest.mark.parametrize(
    ("build", "plots_wanted", "words"),
    [
        (
            lambda: ga_boost(learner="naive-bayes", ensemble="multiboost", n_jobs=1),
            {"search"},
            "MultiBoost (Webb) over naive Bayes",
        ),
        (lambda: ga_nets(n_members=2, check_selection=False, n_jobs=1), {"search"}, "most members chose"),
        (lambda: ga_chaid(max_evaluations=30, n_jobs=1), {"search", "tree"}, "The whole tree"),
        (
            lambda: sv.Chain(sv.GeneticSelector(), sv.SVMEnsemble(3, 5, n_jobs=1)),
            {"search", "tuning"},
            "on features from a genetic",
        ),
    ],
)
def test_what_applies_is_found_inside_a_recipe(data, tmp_path, build, plots_wanted, words):
    write_report(Run("", 0, None, data, model=build().fit(data.X, data.y)), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert set(figures_of(tmp_path / "report.html")) == plots_wanted | {"pca_class"}
    assert words in page
    assert "held-out accuracy" not in page


def test_images_and_png_figures(tmp_path):
    digits = load_digits(n_class=3)
    data = Dataset(digits.images[:45], digits.target[:45])
    model = AdaAdaSVM(n_features=4, features="haar", n_jobs=1, random_state=0).fit(data.X, data.y)
    page, *pictures = write_report(
        Run("", 0, "ada-adasvm", data, model=model), tmp_path / "report.html", "png"
    )
    assert "45 images of 8 by 8 pixels" in page.read_text(encoding="utf-8")
    assert {one.name: one.read_bytes()[1:4] for one in pictures} == {
        "filters.png": b"PNG",
        "images.png": b"PNG",
    }


def test_chance_is_called_so(data):
    test = sv.permutation_test(DummyClassifier(), data.X, data.y, cv=3, n_jobs=1)
    assert "p = 1, so chance could explain" in " ".join(Run("", 0, None, data, test).answer)


def test_forty_long_names_are_distinct_and_inside_their_plots():
    names = [f"Streptococcus pneumoniae serotype {k} isolated from blood" for k in range(39)] + [
        "\x1b[31mRED"
    ]
    X, y = np.random.default_rng(0).normal(size=(120, 3)), np.repeat(names, 3)
    run = Run("", 0, None, Dataset(X, y), sv.evaluate(sv.NaiveBayes(), X, y, cv=3, n_jobs=1))
    assert all(f"…{k} " in label for k, label in enumerate(labels(names)[:39]))
    assert "\x1b" not in "".join(run.answer + labels(names))
    for plot in run.plots.values():
        picture = np.asarray(Image.open(io.BytesIO(plot.render(["png"])["png"])).convert("L"))
        assert min(picture[[0, -1]].min(), picture[:, [0, -1]].min()) == 255, plot.name


def test_plots_draw_the_results_on_given_axes(run):
    def drawn(plot, *results, **options):
        ax = Figure().add_subplot()
        assert plot(*results, ax, **options) is ax
        return ax

    found, model = run.evaluation, run.model
    counts = [int(text.get_text()) for text in drawn(sv.plot_confusion, found).texts]
    assert counts == found.confusion_matrix.to_numpy().ravel().tolist()
    widths = [bar.get_width() for bar in drawn(sv.plot_class_predictions, found).containers[0]]
    np.testing.assert_allclose(widths, found.per_class["tp_rate"])
    curve = drawn(sv.plot_roc, found, positive=run.positive).lines[-1]
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(
        found.per_class["auc"][run.positive]
    )
    assert drawn(sv.plot_running_accuracy, model).lines[-1].get_ydata()[-1] == pytest.approx(
        model.test_accuracy_.mean()
    )
    assert drawn(sv.plot_accuracy_histogram, model).patches[0].get_data().values.sum() == 9
    assert drawn(sv.plot_null, run.permutation).patches[0].get_data().values.sum() == 19
    np.testing.assert_allclose(2 ** drawn(sv.plot_tuning, model).lines[0].get_ydata(), model.cost_)
    with pytest.raises(sv.SiftvoteError, match="no fitted GeneticSelector"):
        sv.plot_search(model)


def test_calibrated_probabilities_lie_on_the_diagonal():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=6000)
    found = sv.evaluate(sv.NaiveBayes(), rng.normal(y)[:, None], y, cv=2, n_jobs=1)
    line = sv.plot_calibration(found, Figure().add_subplot()).lines[-1]
    np.testing.assert_allclose(line.get_ydata(), line.get_xdata(), atol=0.06)
    assert np.ptp(line.get_xdata()) > 0.6


def test_a_comparison(data, tmp_path):
    models = {"<b>": sv.NaiveBayes(), "tree": sv.C45(), "dummy": DummyClassifier(), "broken": sv.SVM(C=-1)}
    found = compare(models, data.X, data.y, cv=3, baselines=False, n_jobs=1)
    write_report(Run("", 0, "", data, found), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {"<b>", "tree", "dummy"} <= set(figures_of(tmp_path / "report.html")["comparison"])
    assert f"{found.table['score'][0]:.1%}" in page
    assert "broken failed" in page
    assert "Holm" in page


def test_the_blend_of_auto(data, tmp_path):
    member = {"steps": ["standard"], "learner": "naive bayes", "weight": 1.0, "sharpness": 1.0, "shift": 0.0}
    model = sv.recipe("auto", plan={"metric": "accuracy", "seed": 0, "members": [member]}, n_jobs=1)
    write_report(Run("", 0, "auto", data, model=model.fit(data.X, data.y)), tmp_path / "report.html")
    assert "svm-ensemble</td><td>in the blend" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in recipes_for("classes") if name != "auto"])
def test_every_recipe_is_described_with_its_selector(name, data):
    model = sv.recipe(name, select="anova", max_features=5).fit(data.X[::2], data.y[::2])
    assert "analysis of variance that kept the best 5" in describe(model)
