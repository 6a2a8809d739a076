"""Matplotlib charts of the report tables. A DataFrame parameter is named after its table."""

import base64
import io
import warnings
from itertools import cycle
from typing import Literal

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from partsight.classifiers.registry import CLASSIFIERS
from partsight.core.formatting import format_percent
from partsight.core.text import replace_control_characters

MAX_CLASSES = 60  # more tick labels than this are illegible on one axis

_SMOOTHED_POINT_COUNT = 40  # approximate, for each training curve

_PALETTE = matplotlib.color_sequences["tab10"] + matplotlib.color_sequences["Dark2"]
_METHOD_COLOURS = dict(zip(CLASSIFIERS, cycle(_PALETTE), strict=False))
_METHOD_MARKERS = dict(zip(CLASSIFIERS, cycle("osD^vP*X<>ph"), strict=False))


def plot_accuracy_comparison(accuracy: pd.DataFrame) -> Figure:
    """Plot each method's test accuracy with its confidence interval, one method to a row."""
    figure, axes = _create_figure(9, 1 + 0.42 * len(accuracy))
    for y, row in enumerate(accuracy.itertuples()):
        colour = _METHOD_COLOURS[row.method]
        axes.plot(
            [row.accuracy_low, row.accuracy_high],
            [y, y],
            color=colour,
            linewidth=7,
            alpha=0.3,
            solid_capstyle="butt",
        )
        axes.plot(row.accuracy, y, _METHOD_MARKERS[row.method], color=colour, markersize=8)
        axes.annotate(
            format_percent(row.accuracy),
            (row.accuracy, y),
            (0, 8),
            textcoords="offset points",
            ha="center",
        )
    axes.set_yticks(range(len(accuracy)), accuracy["method"])
    axes.set(ylim=(len(accuracy) - 0.5, -0.8), xlabel="Test accuracy, with its 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)
    return figure


def plot_accuracy_by_class(per_class: pd.DataFrame) -> Figure:
    """Plot a line for each method over the classes of `select_plotted_classes`."""
    labels = select_plotted_classes(per_class)
    figure, axes = _create_figure(max(9, 0.24 * len(labels)), 4.8 if len(labels) > 10 else 3.6)
    for method_index, (method, rows) in enumerate(per_class.groupby("method", sort=False)):
        # Later methods get smaller markers, so that equal scores remain visible.
        marker_size = max(9 - 1.7 * method_index, 3)
        axes.plot(
            rows.set_index("label")["accuracy"][labels].to_numpy(),
            f"{_METHOD_MARKERS[method]}-",
            label=method,
            color=_METHOD_COLOURS[method],
            markersize=marker_size,
            markerfacecolor="none",
            linewidth=1.2,
        )
    _set_class_ticks(axes, labels)
    axes.set_ylabel("Test accuracy")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def plot_loss_curves(training_curves: pd.DataFrame) -> Figure:
    """Plot each method's smoothed training loss against the step."""
    figure, axes = _create_figure(9, 3.4)
    for method, rows in training_curves.groupby("method", sort=False):
        smoothed = _smooth_curve(rows)
        axes.plot(smoothed["step"], smoothed["loss"], color=_METHOD_COLOURS[method], label=method)
    axes.set(xlabel="Training step", ylabel="Training loss", ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure


def plot_learning_curves(training_curves: pd.DataFrame) -> Figure:
    """Plot the pose networks' training loss beside their training and test accuracy."""
    figure = Figure((11, 3.2), layout="constrained")
    loss_axes, accuracy_axes = figure.subplots(1, 2)
    for method_index, (method, rows) in enumerate(training_curves.groupby("method", sort=False)):
        colour = f"C{method_index}"
        smoothed = _smooth_curve(rows)
        test_rows = rows.dropna(subset="test_accuracy")
        loss_axes.plot("step", "loss", colour, data=smoothed, label=method)
        accuracy_axes.plot("step", "accuracy", colour, data=smoothed, label=f"{method}, training")
        accuracy_axes.plot(
            "step", "test_accuracy", f"o{colour}", data=test_rows, label=f"{method}, test"
        )
    accuracy_axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, y_label in ((loss_axes, "Training loss"), (accuracy_axes, "Accuracy")):
        axes.set(xlabel="Training step", ylabel=y_label, ylim=(0, None))
        _hide_outer_spines(axes)
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    return figure


def plot_top_features(feature_importance: pd.DataFrame) -> Figure:
    """Plot one model's top 20 features, with a bar chart for each measure of importance."""
    figure = Figure((12.5, 4.2), layout="constrained")
    rows_by_measure = feature_importance.groupby("by", sort=False)
    for axes, (measure, rows) in zip(figure.subplots(1, 3), rows_by_measure, strict=False):
        axes.barh(rows["rank"], rows["importance"], color="#3a7dc0")
        feature_names = [_truncate_label(name, max_length=44) for name in rows["feature"]]
        axes.set_yticks(rows["rank"], feature_names, size=8, parse_math=False)
        axes.set(ylim=(20.7, 0.3), xlabel=f"By {measure}")
        _hide_outer_spines(axes)
    return figure


def plot_trial_costs(trials: pd.DataFrame) -> Figure:
    """Plot the cost of each trial in one model's hyperparameter search."""
    figure, axes = _create_figure(9, 2.8)
    axes.axvspan(0.5, trials["exploring"].sum() + 0.5, color="#eef1f5", label="exploring")
    series = {
        "pruned, on its first folds": (trials["pruned"], "x", "#9aa4b2", 5),
        "on all folds": (~trials["pruned"], "o", "#3a7dc0", 5),
        "best": (trials["best"], "*", "#e8821a", 13),
    }
    for label, (mask, marker, colour, size) in series.items():
        axes.plot(
            "trial", "cost", marker, data=trials[mask], color=colour, markersize=size, label=label
        )
    axes.set(xlabel="Trial", ylabel="Error + log loss / 10")
    axes.locator_params("x", integer=True)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def select_plotted_classes(per_class: pd.DataFrame) -> list[str]:
    """Return the tested classes, sorted: at most the `MAX_CLASSES` of lowest mean accuracy."""
    mean_accuracy = per_class.groupby("label")["accuracy"].mean().dropna()
    return sorted(mean_accuracy.nsmallest(MAX_CLASSES).index)


def encode_figure_data_uri(figure: Figure, image_format: Literal["png", "svg"]) -> str:
    """Return a figure as a data URI.

    SVG text is not converted to paths, so a browser can show scripts that Matplotlib's font lacks.
    """
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format=image_format, dpi=90)
    mime_type = "image/svg+xml" if image_format == "svg" else "image/png"
    return f"data:{mime_type};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _create_figure(width_inches: float, height_inches: float) -> tuple[Figure, Axes]:
    figure = Figure((width_inches, height_inches), layout="constrained")
    axes = figure.subplots()
    _hide_outer_spines(axes)
    return figure, axes


def _hide_outer_spines(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def _smooth_curve(curve: pd.DataFrame) -> pd.DataFrame:
    """Return the mean of each numeric column over consecutive windows of steps."""
    window_size = max(len(curve) // _SMOOTHED_POINT_COUNT, 1)
    return curve.groupby(curve["step"] // window_size).mean(numeric_only=True)


def _set_class_ticks(axes: Axes, labels: list[str]) -> None:
    axes.set_xticks(
        range(len(labels)),
        map(_truncate_label, labels),
        size=8,
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        parse_math=False,
    )


def _truncate_label(label: str, max_length: int = 28) -> str:
    if len(label) > max_length:
        label = f"{label[: max_length - 1]}…"
    return replace_control_characters(label)
