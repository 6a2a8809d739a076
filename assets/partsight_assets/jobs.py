"""The two jobs."""

import dagster as dg

from partsight_assets.assets import pose

compare_methods = dg.define_asset_job(
    "compare_methods",
    dg.AssetSelection.all() - dg.AssetSelection.groups(pose.GROUP),
    description="From the part files to the accuracy comparison, the search index and the reports.",
)
train_pose = dg.define_asset_job(
    "train_pose",
    dg.AssetSelection.groups(pose.GROUP),
    description="From a CAD model or photos to a model of which side is up.",
)
