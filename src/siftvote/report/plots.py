"""Every plot, in one place. Each takes a result and optional axes, and returns the axes."""

from siftvote.report.comparison_plot import plot_comparison
from siftvote.report.ensemble_plots import (
    plot_accuracy_histogram,
    plot_null,
    plot_null_and_members,
    plot_running_accuracy,
    plot_tuning,
)
from siftvote.report.evaluation_plots import (
    plot_calibration,
    plot_class_predictions,
    plot_confusion,
    plot_predicted,
    plot_roc,
)
from siftvote.report.filter_plot import plot_filters
from siftvote.report.marker_plots import plot_markers, plot_volcano
from siftvote.report.selection_plots import plot_importance, plot_panels, plot_search, plot_stability
from siftvote.report.tree_plot import plot_tree

__all__ = [
    "plot_accuracy_histogram",
    "plot_calibration",
    "plot_class_predictions",
    "plot_comparison",
    "plot_confusion",
    "plot_filters",
    "plot_importance",
    "plot_markers",
    "plot_null",
    "plot_null_and_members",
    "plot_panels",
    "plot_predicted",
    "plot_roc",
    "plot_running_accuracy",
    "plot_search",
    "plot_stability",
    "plot_tree",
    "plot_tuning",
    "plot_volcano",
]
