from dataclasses import replace
from unittest.mock import Mock

import pytest

from partsight import PartsightError
from partsight.execution.stages import Stage, collect_stages
from partsight.features import stages

ROOT = Stage("root", 1, dict)
LEFT = Stage("left", 1, dict, inputs=(ROOT,))
RIGHT = Stage("right", 1, dict, inputs=(ROOT,))
MERGED = Stage("merged", 1, dict, inputs=(LEFT, RIGHT))


def test_collect_stages_lists_each_stage_once_after_its_inputs():
    assert collect_stages([MERGED, LEFT]) == (ROOT, LEFT, RIGHT, MERGED)


def test_key_depends_on_version_options_and_inputs_but_not_on_description():
    assert replace(LEFT, version=2).key != LEFT.key
    assert replace(LEFT, options={"size": 1}).key != LEFT.key
    assert replace(LEFT, inputs=(replace(ROOT, version=2),)).key != LEFT.key
    assert replace(LEFT, description="Other text.").key == LEFT.key


def test_assembly_key_depends_on_the_shape_version(monkeypatch):
    initial_key = stages.build_assembly_stage().key
    newer_shape_stage = replace(stages.build_shape_stage(), version=99)
    monkeypatch.setattr(stages, "build_shape_stage", lambda: newer_shape_stage)
    assert stages.build_assembly_stage().key != initial_key


def test_requirements_of_ancestors_are_checked():
    postprocessor = Mock(**{"check_requirements.side_effect": PartsightError("no weights")})
    left = replace(LEFT, inputs=(replace(ROOT, postprocessor=postprocessor),))
    with pytest.raises(PartsightError, match="no weights"):
        replace(MERGED, inputs=(RIGHT, left)).check_requirements()
