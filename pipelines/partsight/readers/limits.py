"""Resource limits for one input file. All are far above what any real part needs."""

from collections.abc import Callable, Hashable, Iterable

from partsight.core.errors import UnreadableError

MAX_BYTES = 2 * 10**9  # applies to both the file size and the decompressed size
MAX_TRIANGLES = 20 * 10**6
MAX_POINTS = 50 * 10**6
MAX_CAD_FACES = 10**6
MAX_NESTING_DEPTH = 100


def check_limit(count: int, limit: int, unit_name: str) -> None:
    """Raise `UnreadableError` if `count` exceeds `limit`. `unit_name` says what was counted."""
    if count > limit:
        raise UnreadableError(f"too large: {count:,} {unit_name}, and the limit is {limit:,}")


def compute_expanded_size[Node: Hashable](
    root: Node,
    get_children: Callable[[Node], Iterable[Node]],
    get_size: Callable[[Node], int],
    limit: int,
    unit_name: str,
) -> int:
    """Return the sum of `get_size` over every instance in an assembly graph.

    The graph is never expanded, because a file of a few kilobytes can instantiate a part a billion
    times, or contain a cycle. Raises `UnreadableError` if the sum exceeds `limit` or the depth
    exceeds `MAX_NESTING_DEPTH`.
    """
    subtree_sizes: dict[Node, int] = {}

    def compute_subtree_size(node: Node, depth: int) -> int:
        if node not in subtree_sizes:
            check_limit(depth, MAX_NESTING_DEPTH, "levels of nesting")
            child_sizes = (compute_subtree_size(child, depth + 1) for child in get_children(node))
            subtree_sizes[node] = get_size(node) + sum(child_sizes)
        return subtree_sizes[node]

    expanded_size = compute_subtree_size(root, 0)
    check_limit(expanded_size, limit, unit_name)
    return expanded_size
