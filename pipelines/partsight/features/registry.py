"""The list of feature stages, from which the run plan and the Dagster assets are derived."""

from partsight.config.settings import Settings
from partsight.execution.stages import Stage
from partsight.features import cloud_stages, stages
from partsight.features.dimension_stage import build_dimension_stage


def build_feature_stages(settings: Settings) -> tuple[Stage, ...]:
    """Return the stages that are Dagster assets, each after its inputs.

    The `shapes`, `summaries` and `assemblies` stages are not listed: they are internal to the
    assets that read the files.
    """
    return (
        stages.build_view_stage(settings),
        stages.build_characteristic_view_stage(settings),
        stages.build_light_field_stage(),
        stages.build_light_field_view_stage(),
        stages.build_measure_stage(),
        build_dimension_stage(),
        stages.build_embedding_stage(settings),
        cloud_stages.build_cloud_measure_stage(),
        cloud_stages.build_simulated_scan_stage(),
        cloud_stages.build_point_cloud_stage(),
        cloud_stages.build_cloud_view_stage(settings),
        cloud_stages.build_cloud_embedding_stage(settings),
    )
