import pytest

from partsight import PartsightError
from partsight.classifiers.registry import validate_method_names
from partsight.config.settings import NO_LABELS, Settings, load_settings


@pytest.fixture
def home_directory(tmp_path):
    """An empty directory inside `tmp_path`, which is the working directory of every test."""
    directory = tmp_path / "home"
    directory.mkdir()
    return directory


def test_priority_is_overrides_then_home_then_working_directory(tmp_path, home_directory):
    (tmp_path / "partsight.toml").write_text("seed = 1\nworkers = 1\ntest_share = 0.1")
    (home_directory / "partsight.toml").write_text("seed = 2\nworkers = 2\nparts = '../library'")
    settings = load_settings(home_directory, {"seed": "3", "methods": ["LFD"]})
    assert (settings.seed, settings.workers, settings.test_share) == (3, 2, 0.1)
    assert settings.parts == str(tmp_path / "library")


def test_relative_paths_resolve_against_the_directory_of_their_layer(tmp_path, home_directory):
    (tmp_path / "partsight.toml").write_text("parts = 'parts'")
    (home_directory / "partsight.toml").write_text("weights = 'weights'\nlabels = 'none'")
    settings = load_settings(home_directory, {"attributes": "attributes.csv"})
    assert settings.parts == str(tmp_path / "parts")
    assert settings.weights == str(home_directory / "weights")
    assert settings.attributes == str(tmp_path / "attributes.csv")
    assert settings.labels == NO_LABELS


def test_none_override_replaces_a_value_from_a_file(home_directory):
    (home_directory / "partsight.toml").write_text("training_steps = 5")
    assert load_settings(home_directory, {"training_steps": None}).training_steps is None


def test_byte_order_mark_is_accepted(home_directory):
    (home_directory / "partsight.toml").write_text("seed = 7", encoding="utf-8-sig")
    assert load_settings(home_directory, {}).seed == 7


@pytest.mark.parametrize("content", [b"seed = ", "seed = 7".encode("utf-16")])
def test_invalid_toml_error_names_the_file(home_directory, content):
    (home_directory / "partsight.toml").write_bytes(content)
    with pytest.raises(PartsightError, match=r"home.partsight\.toml is not valid TOML"):
        load_settings(home_directory, {})


def test_environment_variables_are_ignored(home_directory, monkeypatch):
    for name in ("seed", "SEED", "PARTSIGHT_SEED"):
        monkeypatch.setenv(name, "7")
    assert load_settings(home_directory, {}) == Settings()


def test_method_names_are_normalized():
    assert Settings(methods=[" LFD", "scan", "lfd"]).methods == ["lfd", "scan"]


def test_unknown_method_is_left_to_the_classifier_registry(tmp_path):
    settings = load_settings(tmp_path, {"methods": ["resnet"]})
    with pytest.raises(PartsightError, match="no method 'resnet'; choose from alexnet-modified"):
        validate_method_names(settings.methods)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"sede": 1}, "'sede': there is no such setting"),
        ({"SEED": 1}, "'SEED': there is no such setting"),
        ({"_env_file": "x"}, "'_env_file': there is no such setting"),
        ({"test_share": 20}, "'test_share': Input should be less than 1"),
    ],
)
def test_validation_error_names_the_setting(tmp_path, overrides, expected_message):
    with pytest.raises(PartsightError, match=expected_message):
        load_settings(tmp_path, overrides)
