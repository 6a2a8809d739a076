"""The names that a search text may use for part types, dimensions and standards."""

from itertools import product
from typing import NamedTuple


class Category(NamedTuple):
    """A kind of part as engineers name it.

    A standard type that has no category is still found by the words of its name and designation.
    """

    name: str
    # `fnmatch` patterns of the `standard_type`s that it covers; none for a variant of one type,
    # which is recognised by its designation.
    type_patterns: tuple[str, ...]
    synonyms: tuple[str, ...] = ()

    @property
    def phrases(self) -> tuple[str, ...]:
        return (self.name, *self.synonyms)

    @property
    def is_fastener(self) -> bool:
        """Whether its size is given as a thread."""
        return self.name.endswith(("screw", "nut", "washer"))

    @property
    def is_stock(self) -> bool:
        """Whether its size is given as a cross-section."""
        return self.name.endswith(("bar", "tube", "angle", "beam", "channel"))


def _list_screw_names(*heads: str) -> tuple[str, ...]:
    """Return names such as `hex bolt`, `hex head cap screw` and `screw, hex head`."""
    qualifiers = [" ".join(words) for words in product(heads, ("", "head"), ("", "cap"))]
    names = [f"{head} head" for head in heads]
    for qualifier, noun in product(qualifiers, ("screw", "bolt")):
        names += [f"{qualifier} {noun}", f"{noun} {qualifier}"]
    return tuple(" ".join(name.split()) for name in names)


# A phrase of several categories means the last of them in a search text.
CATEGORIES = [
    Category("screw", ("*screw", "*bolt"), ("bolt", "set screw", "shcs", "bhcs", "fhcs", "hhcs")),
    Category("cap screw", ("socket_head_screw", "hex_head_screw"), ("cap head", "shcs", "hhcs")),
    Category(
        "socket head screw",
        ("socket_head_screw",),
        ("shcs", "socket cap", *_list_screw_names("socket", "hex socket", "allen")),
    ),
    Category(
        "hex head screw",
        ("hex_head_screw", "hex_flange_screw"),
        ("hhcs", *_list_screw_names("hex", "hexagon")),
    ),
    Category(
        "countersunk screw",
        ("countersunk_screw",),
        ("countersunk", "csk", "fhcs", *_list_screw_names("countersunk", "csk", "flat")),
    ),
    Category("button head screw", ("button_head_screw",), ("bhcs", *_list_screw_names("button"))),
    Category("set screw", ("set_screw",), ("grub screw", "grub", "socket head set screw")),
    Category("nut", ("*nut",)),
    Category("hex nut", (), ("hexagon nut",)),
    Category("lock nut", (), ("nyloc", "nylock", "nyloc nut", "nylon insert nut")),
    Category("washer", ("*washer",)),
    Category("flat washer", (), ("plain washer",)),
    Category("spring washer", (), ("split washer", "grower washer")),
    Category("tab washer", ()),
    Category("retaining ring", ("*retaining_ring",), ("circlip", "snap ring")),
    Category("bearing", ("*bearing",)),
    Category("ball bearing", (), ("deep groove ball bearing",)),
    Category("linear bearing", (), ("linear ball bearing", "linear bushing")),
    Category("pin", ("*pin",), ("dowel",)),
    Category("dowel pin", ("dowel_pin",), ("dowel", "parallel pin")),
    Category("key", ("key",), ("parallel key", "feather key")),
    Category("gear", ("*gear",)),
    Category("flat bar", ("flat_bar",), ("flat stock", "flat steel")),
    Category("round bar", ("round_bar",), ("round stock", "round rod", "rod")),
    Category("square bar", ("square_bar",), ("square stock",)),
    Category("hex bar", ("hex*_bar",), ("hexagon bar", "hexagonal bar")),
    Category("tube", ("*tube",), ("tubing", "hollow section", "box section")),
    Category("round tube", ("round_tube",), ("pipe", "chs", "circular hollow section")),
    Category("square tube", ("square_tube",), ("shs", "square hollow section")),
    Category("rectangular tube", ("rectangular_tube",), ("rhs", "rectangular hollow section")),
    Category("angle", ("*angle",), ("angle bar", "angle iron", "l profile", "l section")),
    Category("equal angle", ("equal_angle",)),
    Category("unequal angle", ("unequal_angle",)),
    Category("I beam", ("i_beam",), ("h beam", "i section", "h section", "i profile")),
    Category("channel", ("*channel",), ("u channel", "u profile", "u section")),
]

# A recognised type overrules a part's class and directory, unless it is one of these plain shapes,
# which a shaft, a spacer or a simplified bearing can also have.
PLAIN_TYPE_PATTERNS = ("*_bar", "*tube", "*pin", "key", "*angle", "*channel")


class Dimension(NamedTuple):
    """A numeric property. `PartTable.get_values` has its values, under its `name`."""

    name: str
    synonyms: tuple[str, ...] = ()  # written before or after a value: `bore 8`, `8 mm bore`
    adjectives: tuple[str, ...] = ()  # written after a value: `20 long`
    exponent: int = 1  # of the unit of length: 0 for a count, 3 for a volume


DIMENSIONS = {
    dimension.name: dimension
    for dimension in (
        Dimension("length", ("len", "l"), ("long", "lg")),
        Dimension("overall length", ("total length", "oal", "length mm")),
        Dimension("nominal length", ("nominal length mm",)),
        Dimension("width", ("w", "width mm"), ("wide",)),
        Dimension("height", ("h", "height mm"), ("high", "tall")),
        Dimension("thickness", ("t", "thickness mm"), ("thick", "thk")),
        Dimension("diameter", ("dia", "diam", "d", "ø")),
        Dimension("nominal diameter", ("nominal diameter mm",)),
        Dimension("outer diameter", ("od", "outside diameter", "outer dia", "outer diameter mm")),
        Dimension(
            "bore",
            ("id", "bore diameter", "inner diameter", "inside diameter", "bore diameter mm"),
        ),
        Dimension("across flats", ("af", "sw", "width across flats", "across flats mm")),
        Dimension("pitch", ("pitch mm",)),
        Dimension("module", ("module mm",)),
        Dimension("hole diameter", ("hole dia", "hole size", "hole ø")),
        Dimension("hole depth"),
        Dimension("holes", ("hole count", "number of holes"), ("holes", "hole"), exponent=0),
        Dimension("teeth", ("z", "number of teeth"), ("teeth", "tooth"), exponent=0),
        Dimension("volume", ("volume mm3",), exponent=3),
    )
}
ANY_DIMENSION = Dimension("any dimension")

# A comparative's dimension, and whether it means more than the value.
COMPARATIVES = {
    "longer": ("length", True),
    "shorter": ("length", False),
    "wider": ("width", True),
    "narrower": ("width", False),
    "thicker": ("thickness", True),
    "thinner": ("thickness", False),
}

# A DIN standard, and the ISO standards that replaced it with the same dimensions in most sizes.
EQUIVALENT_STANDARDS = [
    ("DIN 84", "ISO 1207"),
    ("DIN 125", "ISO 7089", "ISO 7090"),
    ("DIN 126", "ISO 7091"),
    ("DIN 433", "ISO 7092"),
    ("DIN 440", "ISO 7094"),
    ("DIN 912", "ISO 4762"),
    ("DIN 913", "ISO 4026"),
    ("DIN 914", "ISO 4027"),
    ("DIN 915", "ISO 4028"),
    ("DIN 916", "ISO 4029"),
    ("DIN 931", "ISO 4014"),
    ("DIN 933", "ISO 4017"),
    ("DIN 934", "ISO 4032"),
    ("DIN 985", "ISO 10511"),
    ("DIN 6325", "ISO 8734"),
    ("DIN 7985", "ISO 7045"),
    ("DIN 7991", "ISO 10642"),
    ("DIN 9021", "ISO 7093"),
]

# They never restrict a search. Negations and `or` do, so they are not among them.
_STOP_WORD_TEXT = """
all an and any anything are do does find for get give got has have having in is it library
like list look looking me my need of our part parts please search show size some something
stock that the there to us want we what where which with you
"""
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())
