"""A library's parts as arrays and text indices, so that a condition is a few vector operations."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.schemas import TABLES
from partsight.schemas.inventory import name_attribute_columns
from partsight.search.query.quantities import SIZE, parse_quantities
from partsight.search.query.tokens import TextIndex
from partsight.search.query.vocabulary import PLAIN_TYPE_PATTERNS
from partsight.standard_parts.threads import parse_thread

_GEOMETRY_TEXT_COLUMNS = [
    "standard_type",
    "designation",
    "standard",
    "drive",
    "variant",
    "section",
    "size_code",
]
_SORT_COLUMNS = ["standard_type", "nominal_diameter_mm", "nominal_length_mm", "length_mm", "path"]
_MAX_SECTION_VALUES = 4
_SECTION_IN_FILE_NAME = r"([\d.]+x\d+(?:\.\d+)?)[^/]*$"

# The columns in which a dimension is looked up, if they are not derived in `_derived_values`.
_COLUMNS_BY_DIMENSION = {
    "overall length": ["length_mm"],
    "nominal length": ["nominal_length_mm"],
    "height": ["height_mm"],
    "thickness": ["thickness_mm"],
    "diameter": ["nominal_diameter_mm", "outer_diameter_mm"],
    "nominal diameter": ["nominal_diameter_mm"],
    "outer diameter": ["outer_diameter_mm"],
    "bore": ["bore_diameter_mm"],
    "across flats": ["across_flats_mm"],
    "pitch": ["pitch_mm"],
    "module": ["module_mm"],
    "holes": ["hole_count"],
    "teeth": ["teeth"],
    "volume": ["volume_mm3"],
    "any dimension": [
        *("length_mm", "width_mm", "height_mm", "thickness_mm", "nominal_length_mm"),
        *("nominal_diameter_mm", "outer_diameter_mm", "bore_diameter_mm", "across_flats_mm"),
    ],
}


class PartTable:
    """Everything that a search text can refer to. Each array has one value for each of `rows`.

    Args:
        parts: Has `path`, `label` and `predicted`.
        attributes: `path` and the user's columns.
        dimensions, holes: The report tables; None if the run has none.

    Attributes:
        rows: `parts` joined to `dimensions` and `attributes`, sorted by type, size and path.
    """

    def __init__(
        self,
        parts: pd.DataFrame,
        attributes: pd.DataFrame,
        dimensions: pd.DataFrame | None,
        holes: pd.DataFrame | None,
    ) -> None:
        self.has_dimensions = dimensions is not None
        if dimensions is None:
            dimensions = TABLES["dimensions"].create_empty().astype({"needs_review": "boolean"})
        rows = parts[["path", "label", "predicted"]].merge(dimensions, "left", on="path")
        rows = rows.sort_values(_SORT_COLUMNS, ignore_index=True)
        self._attributes = attributes.set_index("path").reindex(rows["path"]).set_axis(rows.index)
        column_names = name_attribute_columns(self._attributes.columns)
        attribute_columns = self._attributes.rename(columns=column_names)
        self.rows = rows.join(attribute_columns.drop(columns=rows.columns, errors="ignore"))
        self._holes = TABLES["holes"].create_empty() if holes is None else holes
        self._columns: dict[str, FloatArray] = {}
        self._attribute_values: dict[str, FloatArray] = {}

        path_parts = rows["path"].str.rpartition("/")
        # Without the dimensions in parentheses, `bearing 22` is not every bearing of that diameter.
        names = rows.assign(designation=rows["designation"].str.replace(r"\(.*", "", regex=True))
        self.geometry_texts = {name: TextIndex(names[name]) for name in _GEOMETRY_TEXT_COLUMNS}
        # The dot before a suffix such as `3mf` is no decimal point.
        self.file_name_text = TextIndex(path_parts[2].str.replace(r"\.(\w+)$", r" \1", regex=True))
        self.directory_text = TextIndex(path_parts[0])
        self.class_text = TextIndex(rows["label"].fillna(rows["predicted"]))
        self.attribute_texts = {
            str(name): TextIndex(values.astype("str")) for name, values in self._attributes.items()
        }
        self._type_indices, self._types = pd.factorize(rows["standard_type"].fillna(""))
        self.needs_review: BoolArray = rows["needs_review"].to_numpy(bool, na_value=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def own_texts(self) -> list[TextIndex]:
        """What the user wrote about each part itself: its file name and attributes."""
        return [self.file_name_text, *self.attribute_texts.values()]

    @property
    def group_texts(self) -> list[TextIndex]:
        """What a part shares with others: its directory and class."""
        return [self.directory_text, self.class_text]

    @cached_property
    def words(self) -> set[str]:
        """The alphabetic tokens of every text."""
        indices = [*self.geometry_texts.values(), *self.own_texts, *self.group_texts]
        return {token for index in indices for token in index.vocabulary if token.isalpha()}

    @cached_property
    def has_conclusive_type(self) -> BoolArray:
        """Whether geometry leaves no doubt about what the part is."""
        is_plain = self.find_types(PLAIN_TYPE_PATTERNS)
        return self.find_types(["?*"]) & ~is_plain & ~self.needs_review

    @cached_property
    def thread_names(self) -> pd.Categorical:
        """The thread without its pitch, such as `M8` or `1/4`."""
        threads = self.rows["thread"]
        parsed_threads = {
            text: parse_thread(text.partition("x")[0]) for text in threads.dropna().unique()
        }
        names = {text: thread.name if thread else text for text, thread in parsed_threads.items()}
        return pd.Categorical(threads.map(names))

    @cached_property
    def sections(self) -> FloatArray:
        """(n_parts, 5) values in mm: those of a section such as 40x20x3, then the length, then NaN.

        All are NaN for a part without such a section.
        """
        is_inch = self.rows["designation"].str.endswith(" in")
        sections = _parse_sizes(self.rows["section"].mask(is_inch, self.rows["section"] + " in"))
        value_counts = np.isfinite(sections).sum(axis=1)
        rows = np.flatnonzero(value_counts)
        sections[rows, value_counts[rows]] = self.get_values("length")[0][rows]
        return np.asfortranarray(sections)

    @cached_property
    def bar_readings(self) -> tuple[IntArray, FloatArray]:
        """The rows of the flat bars, and for each a possible (width, thickness, length) in mm.

        Any side of a box may be its cut length, so a bar has a row for each order of its sides. If
        its file name states one of those sections, it has only that one, in both orders.
        """
        rows = np.flatnonzero(self.find_types(["flat_bar"]))
        readings = self.sections[rows][:, list(permutations(range(3)))]  # (n_bars, 6, 3)
        names = self.rows["path"].iloc[rows].str.extract(_SECTION_IN_FILE_NAME, expand=False)
        named_sections = np.sort(_parse_sizes(names)[:, None, :2])
        is_named = np.isclose(np.sort(readings[..., :2]), named_sections, rtol=1e-3).all(axis=2)
        is_possible = is_named | ~is_named.any(axis=1, keepdims=True)
        return rows[is_possible.nonzero()[0]], readings[is_possible]

    def find_types(self, patterns: Sequence[str]) -> BoolArray:
        """Return a mask of the parts whose `standard_type` matches any of the `patterns`."""
        is_match = [any(fnmatchcase(name, pattern) for pattern in patterns) for name in self._types]
        return np.asarray(np.array(is_match, bool)[self._type_indices])

    def find_holes(self, column: str, select: Callable[[FloatArray], BoolArray]) -> BoolArray:
        """Return a mask of the parts that have a hole whose value in `column` passes `select`."""
        is_match = np.zeros(len(self), bool)
        is_match[self._hole_rows[select(self._holes[column].to_numpy())]] = True
        return is_match

    def get_values(self, dimension_name: str) -> list[FloatArray]:
        """Return the arrays in any of which a value of the dimension may be."""
        if dimension_name in _COLUMNS_BY_DIMENSION:
            return [self._get_column(name) for name in _COLUMNS_BY_DIMENSION[dimension_name]]
        return [self._derived_values[dimension_name]]

    def get_attribute_values(self, name: str) -> FloatArray:
        """Return an attribute as numbers; NaN where a cell is not one."""
        if name not in self._attribute_values:
            cells = self._attributes[name].astype("str").str.replace(",", ".")
            values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
            self._attribute_values[name] = values
        return self._attribute_values[name]

    def has_numeric_attribute(self, name: str) -> bool:
        return bool(np.isfinite(self.get_attribute_values(name)).any())

    @cached_property
    def _hole_rows(self) -> IntArray:
        return np.asarray(pd.Index(self.rows["path"]).get_indexer(self._holes["path"]))

    @cached_property
    def _derived_values(self) -> dict[str, FloatArray]:
        length, width, height, nominal_length, outer_diameter = map(
            self._get_column,
            ["length_mm", "width_mm", "height_mm", "nominal_length_mm", "outer_diameter_mm"],
        )
        # Two extents of a round part are its diameter, and the middle one always is.
        is_disc = abs(length - outer_diameter) < abs(height - outer_diameter)
        axial_length = np.where(np.isnan(outer_diameter), np.nan, np.where(is_disc, height, length))
        return {
            "length": np.where(np.isnan(nominal_length), length, nominal_length),
            "width": np.where(self.find_types(["*bearing"]), axial_length, width),
            "axial length": axial_length,
            "middle extent": width,
        }

    def _get_column(self, name: str) -> FloatArray:
        if name not in self._columns:
            self._columns[name] = self.rows[name].to_numpy(float, na_value=np.nan)
        return self._columns[name]


def _parse_sizes(texts: pd.Series) -> FloatArray:
    """Return the (n_texts, 5) values in mm of sizes such as 40x20x3, padded with NaN."""
    indices, distinct_texts = pd.factorize(texts.fillna(""))
    sizes = np.full((len(distinct_texts), _MAX_SECTION_VALUES + 1), np.nan)
    for size, text in zip(sizes, distinct_texts, strict=True):
        if re.fullmatch(SIZE, text):
            values = parse_quantities(text)[:_MAX_SECTION_VALUES]
            size[: len(values)] = values
    return np.asarray(sizes[indices])
