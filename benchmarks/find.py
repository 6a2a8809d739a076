"""Recall, precision and latency of `partsight find`.

python benchmarks/find.py [HOME] [--count 100] [--seed 0]

HOME is a run on the FreeCAD library, whose directories and file names give the truth. A query is
made from a random named size, in a random phrasing; the files whose names have its values are
expected. It is scored with the real paths, and with paths and classes hidden, so that only geometry
answers. The latency is measured on 100,000 synthetic rows, with or without HOME.
"""

import argparse
import random
import re
import time
from typing import NamedTuple

import numpy as np
import pandas as pd

from partsight.api.finished_run import FinishedRun
from partsight.schemas import TABLES
from partsight.search.query.finder import select_parts
from partsight.search.query.part_table import PartTable
from partsight.storage.home import Home

SYNTHETIC_PART_COUNT = 100_000
NUMBER = r"(\d+(?:[.,]\d+)?)"
THREAD = rf"M{NUMBER}"
STANDARD_PATTERN = re.compile(r"(ISO|DIN|EN) ?(\d+(?:-\d)?)")


class Naming(NamedTuple):
    """How the files of one directory are named, and how an engineer may ask for them."""

    pattern: str  # its groups are the values that identify a size
    phrasings: list[str]  # format strings of those values; `{standard}` also restricts the truth


def list_screw_phrasings(name: str, short_name: str) -> list[str]:
    return [
        f"M{{0}} {name} length {{1}}",
        f"M{{0}}x{{1}} {name}",
        f"m{{0}} x {{1}} {short_name}",
        f"do we have an M{{0}} {name}, {{1}} mm long?",
        "{standard} M{0}x{1}",
    ]


def list_thread_phrasings(name: str) -> list[str]:
    return [f"M{{0}} {name}", f"{name}s m{{0}}", f"{name} M{{0}} {{standard}}"]


def list_stock_phrasings(name: str, other_name: str, value_count: int) -> list[str]:
    values = ["{0}", "{1}", "{2}"][:value_count]
    size = "x".join(values)
    return [
        f"{name} {size}",
        f"{' x '.join(values)} mm {other_name}",
        f"{name} {size} {{standard}}",
    ]


SCREW = rf"{THREAD}x{NUMBER}"
TWO_VALUES = rf"{NUMBER} ?x{NUMBER}"
THREE_VALUES = rf"{TWO_VALUES} ?x{NUMBER}"
NAMINGS = {
    "socket_head_screw": Naming(SCREW, list_screw_phrasings("socket head screw", "SHCS")),
    "countersunk_screw": Naming(SCREW, list_screw_phrasings("countersunk screw", "csk screw")),
    "button_head_screw": Naming(SCREW, list_screw_phrasings("button head screw", "BHCS")),
    "other_screw": Naming(SCREW, list_screw_phrasings("hex head screw", "hex bolt")),
    "set_screw": Naming(SCREW, list_screw_phrasings("set screw", "grub screw")),
    "nut": Naming(THREAD, list_thread_phrasings("nut")),
    "flat_washer": Naming(THREAD, list_thread_phrasings("flat washer")),
    "spring_washer": Naming(THREAD, list_thread_phrasings("spring washer")),
    "tab_washer": Naming(THREAD, list_thread_phrasings("tab washer")),
    "retaining_ring": Naming(THREAD, ["retaining ring {0}", "circlip {standard} {0}"]),
    "ball_bearing": Naming(r"^(\d+)", ["{0} bearing", "ball bearings {0}"]),
    "flat_bar": Naming(TWO_VALUES, list_stock_phrasings("flat bar", "flat stock", 2)),
    "round_bar": Naming(NUMBER, list_stock_phrasings("round bar", "rod", 1)),
    "square_bar": Naming(NUMBER, list_stock_phrasings("square bar", "square stock", 1)),
    "equal_angle": Naming(THREE_VALUES, list_stock_phrasings("angle", "equal angle", 3)),
    "unequal_angle": Naming(THREE_VALUES, list_stock_phrasings("angle", "angle iron", 3)),
    "square_tube": Naming(THREE_VALUES, list_stock_phrasings("square tube", "SHS", 3)),
    "rectangular_tube": Naming(THREE_VALUES, list_stock_phrasings("rectangular tube", "RHS", 3)),
    "i_beam": Naming(r"^(IPE|HE-[ABM])-Profile (\d+)", ["{0} {1}", "I-beam {0}{1}"]),
}

TIMED_QUERIES = [
    "M5 socket head screw length 18..22",
    "do we have an M5 socket head screw, about 20 long?",
    "m5 x 20 SHCS",
    "1/4-20 x 1 hex bolt",
    "washer M8 DIN 125",
    "angle 50x50x5",
    "holes >= 4 hole diameter 5",
    "material=steel",
    "bracket not aluminium thickness < 3 mm",
    "length > 0",
    "sockt screw",
]


class Query(NamedTuple):
    directory: str
    text: str
    expected_paths: set[str]


def parse_names(paths: pd.Series) -> pd.DataFrame:
    """Return `path`, `directory`, `values` and `standards` for each file whose name has a size."""
    rows = []
    for path in paths:
        directory, _, name = path.rpartition("/")
        if directory in NAMINGS and (match := re.search(NAMINGS[directory].pattern, name)):
            values = tuple(value.replace(",", ".") for value in match.groups())
            standards = [" ".join(groups) for groups in STANDARD_PATTERN.findall(name)]
            rows.append((path, directory, values, standards))
    return pd.DataFrame(rows, columns=["path", "directory", "values", "standards"])


def generate_queries(names: pd.DataFrame, count: int, seed: int) -> list[Query]:
    """Return a query for each of `count` random sizes, or for all if there are fewer."""
    rng = random.Random(seed)
    sizes = list(names.groupby(["directory", "values"]))
    queries = []
    for (directory, values), files in rng.sample(sizes, min(count, len(sizes))):
        standards = sorted(set().union(*files["standards"]))
        phrasings = NAMINGS[directory].phrasings
        phrasing = rng.choice([text for text in phrasings if standards or "standard" not in text])
        standard = rng.choice(standards) if "standard" in phrasing else None
        is_expected = [standard is None or standard in names for names in files["standards"]]
        text = phrasing.format(*values, standard=standard)
        queries.append(Query(directory, text, set(files["path"][is_expected])))
    return queries


def score_queries(table: PartTable, queries: list[Query], true_paths: pd.Series) -> pd.DataFrame:
    """Return the counts of correct, missed and extra files for each query."""
    rows = []
    for query in queries:
        paths = set(true_paths[select_parts(table, query.text).get_paths()])
        missed, extra = query.expected_paths - paths, paths - query.expected_paths
        example = min(missed or extra, default="")
        correct_count = len(paths) - len(extra)
        rows.append((query.directory, query.text, correct_count, len(missed), len(extra), example))
    return pd.DataFrame(
        rows, columns=["directory", "text", "correct", "missed", "extra", "example"]
    )


def print_scores(title: str, scores: pd.DataFrame) -> None:
    correct, missed, extra = scores[["correct", "missed", "extra"]].sum()
    errors = scores.query("missed > 0 or extra > 0")
    print(
        f"{title}: recall {correct / (correct + missed):.1%}, precision "
        f"{correct / max(correct + extra, 1):.1%}; {len(scores) - len(errors)} of {len(scores)} "
        f"queries exact, {correct + missed} files expected"
    )
    if len(errors):
        print(errors.groupby("directory")[["missed", "extra"]].sum().to_string())
        print(errors.groupby("directory").head(3).drop(columns="directory").to_string(index=False))


def measure_accuracy(home: Home, count: int, seed: int) -> None:
    run = FinishedRun(home)
    paths = run.parts["path"]
    queries = generate_queries(parse_names(paths), count, seed)
    no_text = pd.Series(index=paths.index, dtype="str")
    # Letters only, since a number in a name could match a query.
    hidden_paths = paths.index.astype("str").str.translate(
        str.maketrans("0123456789", "bcfgjkqvwy")
    )
    variants = {
        "Real paths and classes": (paths, run.parts["label"]),
        "Geometry alone": (pd.Series(hidden_paths, paths.index), no_text),
    }
    for title, (visible_paths, labels) in variants.items():
        parts = pd.DataFrame({"path": visible_paths, "label": labels, "predicted": no_text})
        visible_path_by_path = visible_paths.set_axis(paths)
        dimensions = run.dimensions.assign(path=run.dimensions["path"].map(visible_path_by_path))
        table = PartTable(parts, parts[["path"]], dimensions, None)
        print_scores(title, score_queries(table, queries, paths.set_axis(visible_paths)))


def build_synthetic_tables(part_count: int) -> list[pd.DataFrame]:
    """Return the arguments of `PartTable`: half screws and washers, half custom parts."""
    rng = np.random.default_rng(0)

    def choose(*values: object) -> pd.Series:
        return pd.Series(rng.choice(values, part_count))

    types = choose("socket_head_screw", "hex_head_screw", "washer", "bracket", "plate", "housing")
    is_standard = types.str.endswith(("screw", "washer"))
    diameters, lengths = choose(3, 4, 5, 6, 8, 10, 12, 16), choose(*range(6, 121, 2))
    sizes = "M" + diameters.astype("str") + "x" + lengths.astype("str")
    part_numbers = pd.Series(rng.permutation(part_count) + 100_000).astype("str")
    paths = choose(*(f"Supplier {index}/" for index in range(200))) + types + "/" + part_numbers
    paths += "_" + types + "_" + sizes + choose("_RevA.step", "_RevB.step", ".stl")
    dimensions = pd.DataFrame(
        {
            "path": paths,
            "standard_type": types.where(is_standard),
            "designation": (types.str.replace("_", " ") + " " + sizes).where(is_standard),
            "standard": choose("ISO 4762", "ISO 4017", "ISO 7089").where(is_standard),
            "thread": ("M" + diameters.astype("str")).where(is_standard),
            "nominal_length_mm": lengths.where(is_standard),
            "hole_count": choose(*range(8)),
            "needs_review": False,
        }
    )
    schema = TABLES["dimensions"]
    for name in ("length_mm", "width_mm", "height_mm", "outer_diameter_mm", "thickness_mm"):
        dimensions[name] = rng.uniform(1, 200, part_count)
    holes = pd.DataFrame(
        {"path": paths.repeat(3), "diameter_mm": rng.integers(2, 20, 3 * part_count)}
    )
    materials = choose("Steel", "Stainless steel", "Aluminium", "Brass", "PA6")
    return [
        pd.DataFrame({"path": paths, "label": types, "predicted": types}),
        pd.DataFrame({"path": paths, "material": materials, "number": part_numbers}),
        schema.conform(dimensions.reindex(columns=list(schema.columns))),
        holes,
    ]


def measure_latency() -> None:
    tables = build_synthetic_tables(SYNTHETIC_PART_COUNT)
    start_time = time.process_time()
    table = PartTable(*tables)
    print(f"Indexing {len(table):,} parts: {time.process_time() - start_time:.2f} s of CPU")
    for text in TIMED_QUERIES:
        milliseconds = []
        for _ in range(6):
            start_time = time.process_time()
            rows = select_parts(table, text).get_rows()
            milliseconds.append(1000 * (time.process_time() - start_time))
        first, *repeats = milliseconds
        print(f"{np.median(repeats):4.0f} ms ({first:4.0f} at first) {len(rows):7,} rows  {text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", nargs="?")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.home:
        measure_accuracy(Home(arguments.home), arguments.count, arguments.seed)
    measure_latency()


if __name__ == "__main__":
    main()
