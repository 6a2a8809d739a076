"""The rules that bars, tubes and steel sections share: when a cut length of stock is certain."""

from collections.abc import Sequence

from partsight.standard_parts.base import Identification, Value
from partsight.standard_parts.size_tables import Row, Tolerance, format_size

STOCK_TOLERANCE = Tolerance(relative=0.003, absolute_mm=0.02)

_MIN_SLENDERNESS = 2  # length over the largest dimension of the section
# Libraries model stock as slices, which can be shorter than they are wide. The inch limit is
# higher, so that small blocks and spacers in millimetres are not taken for inch stock.
_MIN_SLICE_LENGTH_MM = {"metric": 49.5, "inch": 150.0, None: 49.5}


def is_short(section_mm: Sequence[float], length_mm: float, row: Row | None) -> bool:
    """Return whether a piece is too short to be told from a block, a disc or a spacer."""
    min_slice_length_mm = _MIN_SLICE_LENGTH_MM[row["system"] if row else None]
    return length_mm < min(_MIN_SLENDERNESS * max(section_mm), min_slice_length_mm)


def identify_stock(
    standard_type: str,
    section_mm: Sequence[float],
    length_mm: float,
    row: Row | None,
    *,
    is_distinctive: bool = False,
    **parameters: Value,
) -> Identification | None:
    """Return the identification of a cut length, or None if it is more likely a custom part.

    `row` is the standard size that `section_mm` fits, if any. `is_distinctive` means that the
    section has a feature of rolled stock, such as root radii, so its length does not matter.
    """
    review_reason = None if row else "the cross-section fits no standard size"
    if not is_distinctive and is_short(section_mm, length_mm, row):
        if row is None or length_mm < max(section_mm):
            return None
        review_reason = "the piece is short, and may be a custom part"

    system = row["system"] if row else None
    length = format_size([length_mm], system)
    if row and row.get("name"):
        section = row["name"]
        size = f"{section} x {length}"
    else:
        section = format_size(section_mm, system)
        size = f"{section}x{length}"
    name = "I-beam" if standard_type == "i_beam" else standard_type.replace("_", " ")
    return Identification(
        standard_type=standard_type,
        designation=f"{name} {size} in" if system == "inch" else f"{name} {size}",
        size_system=system,
        standard=row["standard"] if row else None,
        nominal_length_mm=round(length_mm, 3),
        parameters={"section": section, **parameters},
        review_reason=review_reason,
    )
