import psutil

from partsight.config.settings import Settings
from partsight.pipeline import precompile


def test_the_example_parts_pass_through_every_planned_stage():
    precompile.run_example_parts(Settings(methods=["alexnet-lfd", "lfd", "scan"]))


def test_the_worker_ends_with_the_block(monkeypatch):
    monkeypatch.setattr(precompile, "has_cached_code", lambda: False)
    initial_children = set(psutil.Process().children())
    with precompile.precompile_stages(Settings(workers=2)):
        pass
    assert set(psutil.Process().children()) <= initial_children
