"""The released public names, as literal values. Later versions may only add to them."""

_PAIR_HISTOGRAM_COLUMNS = [
    f"{prefix}_{distance}_{angle}_{slope}"
    for prefix in ("pairs", "stretched_pairs")
    for distance in ("closest", "close", "middling", "far", "farthest")
    for angle in ("square", "steep", "slanted", "parallel")
    for slope in ("level", "gentle", "oblique", "opposed")
]

COMMANDS = {
    "run": (
        "parts --labels --attributes --methods --profile --seed --scheduler --precision "
        "--weights --unit --set --home --out"
    ),
    "classify": (
        "paths --method --bom --attributes --precision --weights --unit --set --home --out"
    ),
    "similar": (
        "paths --top --label --min-size --max-size --size-within --sheet --weights --unit "
        "--set --home --out"
    ),
    "duplicates": "--home --out",
    "ui": "--home --port",
    "inspect": "paths --unit --set --home --out",
    "prune": "--home",
    "pose train": (
        "source --name --photos --pose-names --compare --profile --seed --set --home --out"
    ),
    "pose sheet": "part picture --pose-names --home --out",
    "pose predict": "photos --name --home --out",
}

SETTINGS = {
    "parts": None,
    "labels": None,
    "attributes": None,
    "unit": "mm",
    "methods": ["alexnet-modified", "alexnet-classic", "alexnet-lfd", "lfd", "fusion", "scan"],
    "weights": None,
    "precision": 0.99,
    "to_label": 100,
    "profile": "laptop",
    "renderer": "numba",
    "test_share": 0.2,
    "seed": 0,
    "training_steps": None,
    "tuning_trials": 30,
    "xgboost_pictures": True,
    "workers": 0,
    "scheduler": None,
    "seconds_per_file": 120.0,
    "memory_per_file_gb": 8.0,
}

POSE_SETTINGS = {
    "source": None,
    "name": None,
    "photos": None,
    "pose_names": [],
    "compare": False,
    "profile": "laptop",
    "seed": 0,
    "training_steps": None,
    "renders": 200,
}

REPORT_COLUMNS = {
    "accuracy": (
        "method accuracy accuracy_low accuracy_high class_mean_accuracy macro_f1 "
        "test_parts training_parts training_seconds prediction_seconds total_seconds "
        "review_threshold accepted_share accepted_precision calibration_error synthetic"
    ),
    "per_class": "method label accuracy precision f1 test_parts training_parts note",
    "confusion": "method label predicted parts",
    "predictions": (
        "method path split label predicted confidence needs_review reason second "
        "second_confidence third third_confidence nearest_1 nearest_1_label nearest_2 "
        "nearest_2_label nearest_3 nearest_3_label decided_by novelty"
    ),
    "training_curves": "method step loss",
    "characteristic_views": "path rank view latitude longitude support",
    "parts": (
        "path key label split group bodies triangles scan volume_mm3 extent_a_mm "
        "extent_b_mm extent_c_mm size_mm"
    ),
    "refused": "path reason",
    "problems": "problem subject detail",
    "duplicates": "part_a part_b kind deviation_mm scale group identical_group",
    "clusters": "path cluster distance label",
    "to_label": "rank path suggestion",
    "suspects": (
        "rank path label proposed suspicion probably_wrong neighbour_1 neighbour_2 neighbour_3"
    ),
    "parts_lists": (
        "path item level name quantity total_quantity kind label confidence needs_review "
        "reason code function function_name function_confidence function_decided_by "
        "structure structure_name structure_confidence structure_decided_by "
        "code_needs_review match match_kind deviation_mm most_similar key"
    ),
    "families": "path family membership given_family label",
    "silhouettes": "k silhouette chosen agreement adjusted_rand",
    "family_accuracy": "method family accuracy test_parts",
    "repeated_splits": "repeat method family accuracy test_parts",
    "measures": (
        "path material volume_mm3 area_mm2 length_mm width_mm height_mm compactness "
        "box_fill holes slots faces edges vertices plane_faces cylinder_faces cone_faces "
        "sphere_faces torus_faces freeform_faces mirror_symmetry_x mirror_symmetry_y "
        "mirror_symmetry_z half_turn_symmetry_x half_turn_symmetry_y half_turn_symmetry_z "
        "quarter_turn_symmetry_x quarter_turn_symmetry_y quarter_turn_symmetry_z "
        "any_turn_symmetry_x any_turn_symmetry_y any_turn_symmetry_z log_height_to_length "
        "log_width_to_length log_height_to_width log_spread_least log_spread_middle "
        "log_spread_most log_tails_least log_tails_middle log_tails_most log_reach "
        "log_relative_area log_wall_thickness lopsidedness hollow_edges_rounded "
        "hollow_edges_blunt hollow_edges_square hollow_edges_sharp raised_edges_rounded "
        "raised_edges_blunt raised_edges_square raised_edges_sharp "
        "surface_facing_x_under_5 surface_facing_x_under_40 surface_facing_x_under_80 "
        "surface_facing_x_under_99 surface_facing_y_under_5 surface_facing_y_under_40 "
        "surface_facing_y_under_80 surface_facing_y_under_99 surface_facing_z_under_5 "
        "surface_facing_z_under_40 surface_facing_z_under_80 surface_facing_z_under_99 "
        "surface_facing_any_axis_under_5 surface_facing_any_axis_under_40 "
        "surface_facing_any_axis_under_80 surface_facing_any_axis_under_99 "
        + " ".join(_PAIR_HISTOGRAM_COLUMNS)
    ),
    "codes": (
        "path split code function function_name function_confidence function_decided_by "
        "structure structure_name structure_confidence structure_decided_by "
        "code_needs_review given_function given_structure"
    ),
    "code_accuracy": (
        "target tuned pictures accuracy accuracy_low accuracy_high class_mean_accuracy "
        "macro_f1 test_parts training_seconds"
    ),
    "code_scores": "target tuned pictures label name precision recall f1 test_parts",
    "trials": (
        "target trial exploring pruned best folds log_loss accuracy cost rounds max_depth "
        "eta min_child_weight subsample colsample_bytree lambda"
    ),
    "feature_importance": "target by rank feature importance",
}

POSE_REPORT_COLUMNS = {
    "poses": "pose chance up_x up_y up_z",
    "accuracy": (
        "method kind accuracy accuracy_low accuracy_high macro_precision macro_recall "
        "macro_f1 weighted_precision weighted_recall weighted_f1 test_photos "
        "accepted_share others_flagged training_seconds seconds_per_photo"
    ),
    "per_class": "method kind label precision recall f1 test_photos",
    "confusion": "method kind label predicted photos",
    "training_curves": "method step loss accuracy test_accuracy",
    "refused": "path reason",
}

ASSET_KEYS = (
    "accuracy alexnet_classic alexnet_lfd alexnet_modified characteristic_views "
    "cloud_alexnet cloud_embeddings cloud_inception_v3 cloud_lenet5 cloud_measures "
    "cloud_views clusters code_accuracy code_scores codes confusion duplicates "
    "embeddings families family_accuracy feature_importance function_model fusion "
    "kmeans labels lfd light_field_views light_fields measures part_files parts "
    "parts_lists per_class point_clouds pointnet pose_model pose_photos pose_report "
    "poses predictions report scan search_index silhouettes simulated_scans split "
    "structure_model suspects to_label training_curves trials views xgboost"
)

HOME_METHOD_PARAMETERS = {
    "classify": "paths method bom attributes settings",
    "similar": "paths top label min_size max_size size_within sheet settings",
    "poses": "photos name",
    "duplicates": "",
    "clusters": "",
    "to_label": "",
    "suspects": "",
}

QUERY_COLUMNS = {
    "classify": (
        "path label confidence needs_review reason second second_confidence third third_confidence "
        "nearest_1 nearest_1_label nearest_2 nearest_2_label nearest_3 nearest_3_label novelty "
        "decided_by method"
    ),
    "similar": "query rank match label score predicted size_mm deviation_mm wear_mm reason",
    "inspect": (
        "path status reason bodies volume_mm3 extent_a_mm extent_b_mm extent_c_mm triangles "
        "vertices unit warning"
    ),
    "poses": "path pose confidence needs_review reason",
}

METHODS = (
    "alexnet-modified alexnet-classic alexnet-lfd lfd fusion xgboost scan pointnet "
    "cloud-inception-v3 cloud-alexnet cloud-lenet5 kmeans"
)
