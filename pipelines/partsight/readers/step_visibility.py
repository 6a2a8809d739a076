"""Remove the bodies and component instances that a STEP file hides with INVISIBILITY entities.

The text is edited before OpenCASCADE parses it, because its readers transfer hidden shapes too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from partsight.core.errors import UnreadableError

# Groups: an entity's id and its definition. Strings and comments match too, so they are skipped.
_ENTITY_PATTERN = re.compile(
    rb"'[^']*+'|/\*.*?\*/|#(\d+)\s*=((?:[^;'/]++|'[^']*+'|/\*.*?\*/|/)*+);", re.DOTALL
)
_IGNORED_TEXT_PATTERN = re.compile(rb"'[^']*'|/\*.*?\*/|\s+", re.DOTALL)
_REFERENCE_PATTERN = re.compile(rb"#(\d+)")
_REFERENCE_LIST_PATTERN = re.compile(rb"\((?:#\d+,?)+\)")
_TYPE_PATTERN = re.compile(rb"(\w+)\(")
# A valid representation item from which no shape is transferred.
_PLACEHOLDER = b"DIRECTION('hidden item',(1.,0.,0.))"

_SOLID_TYPES = {
    b"MANIFOLD_SOLID_BREP",
    b"BREP_WITH_VOIDS",
    b"FACETED_BREP",
    b"TESSELLATED_SOLID",
    b"TESSELLATED_SHELL",
}
_SURFACE_MODEL_TYPES = {b"SHELL_BASED_SURFACE_MODEL", b"FACE_BASED_SURFACE_MODEL", b"GEOMETRIC_SET"}
_BODY_TYPES = _SOLID_TYPES | _SURFACE_MODEL_TYPES
# Members can be hidden one by one in these. A closed shell keeps all of its faces, or none.
_DIVISIBLE_TYPES = _SURFACE_MODEL_TYPES | {b"OPEN_SHELL"}
_CONTAINER_TYPES = _BODY_TYPES | {b"OPEN_SHELL", b"CLOSED_SHELL", b"CONNECTED_FACE_SET"}
_SURFACE_TYPE_PATTERN = re.compile(rb"FACE|SHELL")  # also matches SURFACE
_MAX_CONTAINER_DEPTH = 2  # a body holds shells, and a shell holds faces
_OCCURRENCE = b"NEXT_ASSEMBLY_USAGE_OCCURRENCE"
_PLACEMENT = b"CONTEXT_DEPENDENT_SHAPE_REPRESENTATION"


class _EntityGraph:
    """The entities of a STEP file by id, and the references between them."""

    def __init__(self, content: bytes) -> None:
        self.definitions = {
            int(entity_id): definition
            for entity_id, definition in _ENTITY_PATTERN.findall(content)
            if entity_id
        }

    def get_structure(self, entity_id: int) -> bytes:
        """Return the definition with empty strings, and without comments or whitespace."""
        definition = self.definitions.get(entity_id, b"")
        return _IGNORED_TEXT_PATTERN.sub(lambda text: b"''" * text[0].startswith(b"'"), definition)

    def get_types(self, entity_id: int) -> set[bytes]:
        """Return the entity's type names, of which a complex entity has several."""
        return set(_TYPE_PATTERN.findall(self.get_structure(entity_id)))

    def has_type(self, entity_id: int, type_suffix: bytes) -> bool:
        return any(name.endswith(type_suffix) for name in self.get_types(entity_id))

    def list_references(self, entity_id: int, type_suffix: bytes = b"") -> list[int]:
        """Return the entities that `entity_id` refers to, whose type ends in `type_suffix`."""
        references = map(int, _REFERENCE_PATTERN.findall(self.get_structure(entity_id)))
        return [reference for reference in references if self.has_type(reference, type_suffix)]

    def list_entities(self, *type_names: bytes) -> list[int]:
        """Return the entities that have one of `type_names`."""
        pattern = re.compile(b"|".join(type_names))
        return [
            entity_id
            for entity_id, definition in self.definitions.items()
            if pattern.search(definition) and not self.get_types(entity_id).isdisjoint(type_names)
        ]

    @cached_property
    def _links(self) -> dict[int, list[int]]:
        """For a representation or a relationship, the PRODUCT_DEFINITION_SHAPEs linked to it."""
        links: dict[int, list[int]] = defaultdict(list)
        for link in self.list_entities(b"SHAPE_DEFINITION_REPRESENTATION", _PLACEMENT):
            for reference in self.list_references(link):
                links[reference] += self.list_references(link, b"PRODUCT_DEFINITION_SHAPE")
        return links

    def list_attached_representations(self, representation: int) -> list[int]:
        """Return the other representations of the same product, which often hold its bodies."""
        return [other for pair in self._attachments if representation in pair for other in pair]

    @cached_property
    def _attachments(self) -> list[list[int]]:
        return [
            self.list_references(relationship)
            for relationship in self.list_entities(b"SHAPE_REPRESENTATION_RELATIONSHIP")
            if not self.has_type(relationship, b"WITH_TRANSFORMATION")
        ]

    def list_occurrences(self, context_id: int) -> list[int]:
        """Return the assembly occurrences that a style's context or a placement stands for."""
        return [
            occurrence
            for definition in self._links.get(context_id, [])
            for occurrence in self.list_references(definition, _OCCURRENCE)
        ]


def remove_hidden_items(content: bytes) -> bytes:
    """Return STEP `content` without its hidden bodies and component instances.

    If every body is hidden, the file holds nothing else to read, and is returned whole.
    """
    if b"INVISIBILITY" not in content:
        return content
    graph = _EntityGraph(content)
    hidden_ids = _collect_hidden_ids(graph)

    def is_hidden(entity_id: int) -> bool:
        return _is_hidden(graph, entity_id, hidden_ids, _MAX_CONTAINER_DEPTH)

    bodies = [body for body in graph.list_entities(*_BODY_TYPES) if _list_surfaces(graph, body)]
    hidden_bodies = list(filter(is_hidden, bodies))
    if len(hidden_bodies) == len(bodies):
        return content

    replacements = {}
    for container in graph.list_entities(*_DIVISIBLE_TYPES):
        members = graph.list_references(container)
        hidden_members = set(filter(is_hidden, _list_surfaces(graph, container)))
        if hidden_members and not is_hidden(container):
            visible_list = _format_list(m for m in members if m not in hidden_members)
            structure = graph.get_structure(container)
            replacements[container] = _REFERENCE_LIST_PATTERN.sub(visible_list, structure)
    for entity_id in [*hidden_bodies, *_list_hidden_placements(graph, hidden_ids)]:
        replacements[entity_id] = _PLACEHOLDER

    def replace_entity(entity: re.Match[bytes]) -> bytes:
        replacement = replacements.get(int(entity[1] or -1))
        return b"#%b=%b;" % (entity[1], replacement) if replacement else entity[0]

    return _ENTITY_PATTERN.sub(replace_entity, content) if replacements else content


def has_removed_items(content: bytes) -> bool:
    """Return whether `remove_hidden_items` has removed a body or an instance from `content`."""
    return _PLACEHOLDER in content


def _collect_hidden_ids(graph: _EntityGraph) -> set[int]:
    """Return the items and occurrences that are hidden directly, or by a style or a layer."""
    pending = [
        item
        for invisibility in graph.list_entities(b"INVISIBILITY")
        # This subtype applies to one saved view, not to the model.
        if not graph.has_type(invisibility, b"CONTEXT_DEPENDENT_INVISIBILITY")
        for item in graph.list_references(invisibility)
    ]
    hidden_ids = set()
    while pending:
        entity_id = pending.pop()
        if entity_id in hidden_ids:
            continue
        hidden_ids.add(entity_id)
        if graph.has_type(entity_id, b"STYLED_ITEM"):
            pending += _resolve_styled_item(graph, entity_id)
        elif graph.has_type(entity_id, b"LAYER_ASSIGNMENT"):
            pending += graph.list_references(entity_id)
        elif graph.has_type(entity_id, b"SHAPE_REPRESENTATION"):
            pending += graph.list_occurrences(entity_id) or [
                *graph.list_references(entity_id),
                *graph.list_attached_representations(entity_id),
            ]
    return hidden_ids


def _resolve_styled_item(graph: _EntityGraph, styled_item: int) -> list[int]:
    """Return the one occurrence to which a style is restricted, or else the item that it styles."""
    contexts = graph.list_references(styled_item, b"REPRESENTATION_RELATIONSHIP")
    for style in graph.list_references(styled_item, b"PRESENTATION_STYLE_BY_CONTEXT"):
        contexts += graph.list_references(style, b"REPRESENTATION")
    if path := [usage for context in contexts for usage in graph.list_occurrences(context)]:
        return [_select_innermost_occurrence(graph, path)]
    if mapped_items := graph.list_references(styled_item, b"MAPPED_ITEM"):
        return mapped_items[-1:]
    # The style that this one overrides may be visible, and is not hidden with it.
    references = graph.list_references(styled_item)
    return [item for item in references if not graph.has_type(item, b"STYLED_ITEM")]


def _select_innermost_occurrence(graph: _EntityGraph, path: list[int]) -> int:
    """Return the last occurrence of a path. The sub-assemblies above it must be used once."""
    if len(path) == 1:
        return path[0]
    # An occurrence refers to its parent product, and then to its child.
    parents = {graph.list_references(occurrence)[0] for occurrence in path}
    all_children = [graph.list_references(usage)[-1] for usage in graph.list_entities(_OCCURRENCE)]
    innermost = path[-1]
    for occurrence in path:
        child = graph.list_references(occurrence)[-1]
        if child not in parents:
            innermost = occurrence
        elif all_children.count(child) > 1:
            raise UnreadableError(
                "unsupported: it hides a component in one instance of a repeated sub-assembly; "
                "export it without hidden components"
            )
    return innermost


def _is_hidden(graph: _EntityGraph, entity_id: int, hidden_ids: set[int], max_depth: int) -> bool:
    """Return whether an entity is hidden itself, or through all of its shells or faces."""
    if entity_id in hidden_ids:
        return True
    if not max_depth or graph.get_types(entity_id).isdisjoint(_CONTAINER_TYPES):
        return False
    members = _list_surfaces(graph, entity_id)
    return bool(members) and all(
        _is_hidden(graph, member, hidden_ids, max_depth - 1) for member in members
    )


def _list_surfaces(graph: _EntityGraph, container: int) -> list[int]:
    """Return a container's shells, faces and surfaces. Curves are not tessellated, and stay."""
    return [
        member
        for member in graph.list_references(container)
        if any(map(_SURFACE_TYPE_PATTERN.search, graph.get_types(member)))
    ]


def _list_hidden_placements(graph: _EntityGraph, hidden_ids: set[int]) -> list[int]:
    """Return the entities that place a hidden instance: without them, it is not transferred."""
    placements = [item for item in graph.list_entities(b"MAPPED_ITEM") if item in hidden_ids]
    for placement in graph.list_entities(_PLACEMENT):
        for relationship in graph.list_references(placement, b"REPRESENTATION_RELATIONSHIP"):
            child_representation = graph.list_references(relationship)[:1]
            if hidden_ids.intersection(child_representation + graph.list_occurrences(relationship)):
                placements += [placement, relationship]
    return placements


def _format_list(entity_ids: Iterable[int]) -> bytes:
    return b"(%b)" % b",".join(b"#%d" % entity_id for entity_id in entity_ids)
