import pytest

from partsight import PartsightError
from partsight.config.saved_settings import SavedSettings
from partsight.config.settings import load_settings


@pytest.fixture
def update(tmp_path):
    """Apply one run's options to the saved settings, from a directory; return their values."""

    def update(directory="project", reset=(), **overrides):
        working_directory = directory and tmp_path / directory
        update.saved = update.saved.update(tmp_path / "home", overrides, reset, working_directory)
        return update.saved.values

    update.saved = SavedSettings()
    return update


@pytest.fixture
def write_file(tmp_path):
    def write_file(directory, *lines):
        (tmp_path / directory).mkdir(exist_ok=True)
        (tmp_path / directory / "partsight.toml").write_text("\n".join(lines))

    return write_file


def test_options_are_kept_until_reset(update):
    expected = dict(update(parts="/a", labels="/a.csv", unit="inch", seed=3))
    assert update() == update(parts="/a") == expected
    assert update(reset=["labels", "seed"]) == {"parts": "/a", "unit": "inch"}


def test_reset_returns_to_the_value_in_the_file(update, write_file):
    write_file("project", "seed = 1")
    assert update(seed=2) == update() == {"seed": 2}
    assert update(reset=["seed"]) == {"seed": 1}


def test_file_values_outlive_the_working_directory_and_the_file(update, write_file, tmp_path):
    write_file("project", "parts = '/a'", "precision = 0.9")
    assert update() == update("elsewhere") == {"parts": "/a", "precision": 0.9}
    (tmp_path / "project/partsight.toml").unlink()
    assert update() == {"parts": "/a", "precision": 0.9}


@pytest.mark.parametrize("directory", ["project", "home"])
def test_a_later_edit_overrides_an_earlier_option(update, write_file, directory):
    write_file(directory, "parts = '/a'", "seed = 1", "workers = 1")
    update(seed=2)
    write_file(directory, "seed = 3")
    assert update(directory=None) == {"parts": "/a", "seed": 3}


def test_library_settings_stay_with_their_library(update):
    first_values = dict(update(parts="/a", labels="/a.csv", attributes="/b.csv", unit="m", seed=3))
    assert update(parts="/b") == {"parts": "/b", "seed": 3}
    assert update(parts=None) == {"parts": None, "seed": 3}
    assert update(parts="/a") == first_values


def test_library_settings_in_a_file_do_not_leak(update, write_file):
    write_file("project", "labels = '/a.csv'", "unit = 'inch'")
    assert update(parts="/a")["labels"] == "/a.csv"
    assert update(parts="/b") == update() == {"parts": "/b", "unit": "inch"}
    assert update(parts=None) == {"parts": None}


def test_a_file_that_names_other_parts_gives_only_general_settings(update, write_file):
    write_file("project", "parts = '/a'", "labels = '/a.csv'", "unit = 'inch'", "seed = 1")
    assert update(parts="/b") == update() == {"parts": "/b", "seed": 1}
    assert update(parts="/a") == {"parts": "/a", "labels": "/a.csv", "unit": "inch", "seed": 1}


def test_the_file_of_another_project_does_not_switch_library(update, write_file):
    update(parts="/a")
    write_file("other", "parts = '/b'")
    with pytest.raises(PartsightError, match="has parts = /b, but the home's library is /a"):
        update("other")


def test_a_project_that_moved_with_its_home_follows_its_file(update, write_file, tmp_path):
    update(parts="/before/parts")
    write_file(".", "parts = 'parts'")
    assert update(".") == {"parts": str(tmp_path / "parts")}


def test_a_query_prefers_saved_values_to_its_working_directory(update, write_file, tmp_path):
    update(parts="/a", precision=0.9)
    write_file(".", "parts = '/b'", "unit = 'cm'", "precision = 0.5", "workers = 3")
    settings = load_settings(tmp_path / "home", {"seed": 1}, update.saved)
    expected = {"parts": "/a", "precision": 0.9, "workers": 3, "seed": 1}
    assert settings.model_dump(exclude_defaults=True) == expected
