import dagster as dg

from partsight_assets.definitions import build_definitions


def test_the_launchpad_keeps_the_order_of_the_unit_patterns(home, shared_parts_directory):
    config = {
        "home": str(home.root),
        "parts": str(shared_parts_directory),
        "unit_patterns": ["rod=inch", "*.stl=cm"],
    }
    job = build_definitions(home).resolve_job_def("compare_methods")
    result = job.execute_in_process(
        {"resources": {"library": {"config": config}}}, asset_selection=[dg.AssetKey("units")]
    )
    (event,) = result.get_asset_materialization_events()
    rows = [record.data for record in event.materialization.metadata["by unit"].records]
    assert {row["unit"]: row["files"] for row in rows} == {"cm": 16, "inch": 8}
