import pytest

from partsight.core import formatting


@pytest.mark.parametrize(
    ("format_value", "arguments", "expected"),
    [
        (formatting.format_percent, [0.97349], "97.3%"),
        (formatting.format_percent, [float("nan")], formatting.MISSING_VALUE),
        (formatting.format_similarity, [0.97349], "0.973"),
        (formatting.format_seconds, [0.44], "0.4 s"),
        (formatting.format_seconds, [9.97], "10 s"),
        (formatting.format_seconds, [1743.2], "1,743 s"),
        (formatting.format_count, [1, "class", "classes"], "1 class"),
        (formatting.format_count, [1200, "part"], "1,200 parts"),
        (formatting.format_list, [["a"]], "a"),
        (formatting.format_list, [["a", "b", "c"], "or"], "a, b or c"),
    ],
)
def test_values_have_their_known_format(format_value, arguments, expected):
    assert format_value(*arguments) == expected
