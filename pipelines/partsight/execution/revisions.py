"""Reads a part again after a fix to a reader, and invalidates only what the fix has changed.

A new stage version would discard every part's results. A revision is not part of the cache key: a
part last read under an older one is read once more, and keeps its results if they still hold.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from partsight.core.arrays import Record
from partsight.storage.keys import extract_whole_part_keys
from partsight.storage.records import decode_records
from partsight.storage.results import ReadState, ResultStore


class Revision(NamedTuple):
    """The revision of a stage that reads files.

    Attributes:
        number: Increment it whenever the result changes for some files.
        are_equivalent: Whether a stored record may stand for a new one of the same file.
        extract_sources: Returns the parts from whose records the result with a given subject is
            derived.
    """

    number: int
    are_equivalent: Callable[[Record, Record], bool]
    extract_sources: Callable[[str], list[str]] = extract_whole_part_keys


class RevisionTracker:
    """Stores the results of one stage, together with the revision that read each part.

    Replacing a record marks its dependents as stale in the same transaction, so they are deleted
    even if the run is killed first. The record itself is never deleted, as queries may need it.
    """

    def __init__(self, store: ResultStore, stage_key: str, revision: Revision) -> None:
        self._store = store
        self._stage_key = stage_key
        self._revision = revision
        self._states = store.load_read_states(stage_key)
        self._stored_parts = store.list_subjects(stage_key)

    def is_current(self, part_key: str) -> bool:
        """Return whether the part was last read by this revision."""
        return self._get_state(part_key).last_read == self._revision.number

    def has_valid_record(self, part_key: str) -> bool:
        """Return whether the part has a record that no later read has rejected."""
        return part_key in self._stored_parts and self._get_state(part_key).stored is not None

    def put_result(self, part_key: str, blob: bytes) -> None:
        """Store a newly read record, unless the stored one is equivalent."""
        state = self._get_state(part_key)
        if self.is_current(part_key) and state.stored is not None:
            self._store.put(self._stage_key, part_key, blob)  # the record was lost, not outdated
        elif self.has_valid_record(part_key) and self._matches_stored_record(part_key, blob):
            self._put_state(part_key, state._replace(last_read=self._revision.number))
        else:
            self._store.put(self._stage_key, part_key, blob)
            number = self._revision.number
            self._put_state(part_key, ReadState(number, number, has_stale_dependents=True))
        self._store.delete_rejection(self._stage_key, part_key)

    def put_rejection(self, part_key: str, reason: str) -> None:
        self._store.put_rejection(self._stage_key, part_key, reason)
        self._put_state(part_key, ReadState(self._revision.number, stored=None))

    def delete_stale_dependents(self, independent_stage_keys: Collection[str]) -> None:
        """Delete all results derived from the records that were replaced, and commit.

        A part's own result in this stage, or in one of `independent_stage_keys`, is kept.
        """
        stale_parts = {key for key, state in self._states.items() if state.has_stale_dependents}
        if not stale_parts:
            return
        kept_stage_keys = {self._stage_key, *independent_stage_keys}

        def is_stale(stage_key: str, subject: str) -> bool:
            if stage_key in kept_stage_keys and subject in stale_parts:
                return False
            return not stale_parts.isdisjoint(self._revision.extract_sources(subject))

        self._store.delete_matching(is_stale)
        for part_key in stale_parts:
            self._put_state(part_key, self._states[part_key]._replace(has_stale_dependents=False))
        self._store.commit()

    def _matches_stored_record(self, part_key: str, blob: bytes) -> bool:
        stored_blob = self._store.get(self._stage_key, part_key)
        return stored_blob == blob or self._revision.are_equivalent(
            decode_records([stored_blob]), decode_records([blob])
        )

    def _get_state(self, part_key: str) -> ReadState:
        return self._states.get(part_key, ReadState())

    def _put_state(self, part_key: str, state: ReadState) -> None:
        self._states[part_key] = state
        self._store.put_read_state(self._stage_key, part_key, state)
