import dagster as dg

from partsight_assets.instance import open_command_line_instance


def test_a_command_line_run_names_its_code_location_so_that_the_ui_can_reexecute_it(home):
    @dg.job
    def empty_job(): ...

    with open_command_line_instance(home, empty_job.name) as instance:
        run = instance.get_run_by_id(empty_job.execute_in_process(instance=instance).run_id)
    assert run.remote_job_origin.job_name == "empty_job"
    assert run.remote_job_origin.location_name == "partsight_assets.definitions"
