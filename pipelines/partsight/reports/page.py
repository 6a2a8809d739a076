"""`report.html`: one self-contained page. Its images are bounded, whatever the library's size."""

from typing import Any, NamedTuple

from PIL import Image

from partsight.classifiers.registry import CLASSIFIERS
from partsight.config.settings import Settings
from partsight.datasets.split import TEST, TRAIN
from partsight.inference.predictions import REASON_NO_THRESHOLD
from partsight.pipeline.manifest import RunManifest
from partsight.pipeline.problems import LEAK
from partsight.pipeline.unit_problems import UNIT_PROBLEMS
from partsight.reports import parts_table, prediction_cards
from partsight.reports.confusion import build_confusion_matrix
from partsight.reports.galleries import GALLERY_TABLES, GalleryBuilder, GalleryRow
from partsight.reports.prediction_cards import Tables
from partsight.reports.templating import load_template
from partsight.reports.verdict import build_verdict, format_scores
from partsight.visualization import charts


class RunSummary(NamedTuple):
    """What the page says of a run, besides its tables."""

    library_name: str
    is_synthetic: bool
    settings: Settings
    manifest: RunManifest
    example_path: str
    example_views: Image.Image
    similar_parts: list[GalleryRow]


def render_page(summary: RunSummary, tables: Tables, gallery_builder: GalleryBuilder) -> str:
    parts = tables["parts"]
    has_scores = bool(tables["accuracy"]["test_parts"].any())
    predictions = prediction_cards.select_classify_predictions(tables)
    galleries = {name: gallery_builder.build_rows(name, tables[name]) for name in GALLERY_TABLES}
    return load_template("report.html").render(
        run=summary,
        tables=tables,
        has_scores=has_scores,
        training_part_count=(parts["split"] == TRAIN).sum(),
        test_part_count=(parts["split"] == TEST).sum(),
        unlabelled_part_count=parts["label"].isna().sum(),
        leak_count=(tables["problems"]["problem"] == LEAK).sum(),
        unit_problems=tables["problems"][tables["problems"]["problem"].isin(UNIT_PROBLEMS)],
        classifiers=CLASSIFIERS,
        format_scores=format_scores,
        figures=_render_figures(tables, has_scores),
        max_classes=charts.MAX_CLASSES,
        unlabelled=prediction_cards.select_review_cards(predictions, gallery_builder),
        no_threshold_reason=REASON_NO_THRESHOLD,
        parts_table=parts_table.build_parts_table(tables, predictions),
        max_attribute_columns=parts_table.MAX_ATTRIBUTE_COLUMNS,
        galleries=galleries,
        **_describe_methods(tables, summary.manifest, has_scores, gallery_builder),
    )


def _describe_methods(
    tables: Tables, manifest: RunManifest, has_scores: bool, gallery_builder: GalleryBuilder
) -> dict[str, Any]:
    """Return the template variables about the trained methods; only `verdict` if there are none."""
    accuracy = tables["accuracy"]
    if accuracy.empty:
        return {"verdict": None}
    verdict = build_verdict(accuracy, tables["method_differences"], manifest)
    variables: dict[str, Any] = {"verdict": verdict}
    if has_scores:
        labels = charts.select_plotted_classes(tables["per_class"])
        variables["plotted_classes"] = labels
        variables["mistakes"] = prediction_cards.select_mistake_cards(
            tables, verdict.default_method, gallery_builder
        )
        variables["confusion_matrices"] = {
            method: build_confusion_matrix(rows, labels)
            for method, rows in tables["confusion"].groupby("method", sort=False)
        }
    return variables


def _render_figures(tables: Tables, has_scores: bool) -> dict[str, str]:
    """Return each chart as an SVG data URI, under the name that the template uses."""
    figures = {}
    if len(tables["training_curves"]):
        figures["losses"] = charts.plot_loss_curves(tables["training_curves"])
    if has_scores:
        figures["by_class"] = charts.plot_accuracy_by_class(tables["per_class"])
    for target, rows in tables["feature_importance"].groupby("target"):
        figures[f"{target} features"] = charts.plot_top_features(rows)
    for target, rows in tables["trials"].groupby("target"):
        figures[f"{target} trials"] = charts.plot_trial_costs(rows)
    return {name: charts.encode_figure_data_uri(figure, "svg") for name, figure in figures.items()}
