import numpy as np
import pytest

from partsight.storage.records import LazyRecords, decode_records, encode_record


def test_encoding_round_trips_any_array():
    record = {
        "transposed": np.arange(6, dtype=np.float16).reshape(2, 3).T,
        "scalar": np.array(True),
        "empty": np.empty((0, 3), np.int32),
        "empty string": np.array(""),
        "newline in name\n": np.array(["Gehäuse 零件", ""]),
        "unaligned offset": np.array([np.pi]),
    }
    decoded = decode_records([encode_record(record)])
    assert list(decoded) == list(record)
    for name, array in record.items():
        np.testing.assert_array_equal(decoded[name], array, strict=True)
        assert decoded[name].flags.writeable


def test_lazy_records_load_only_the_accessed_indices():
    loaded_indices = []

    def load_record(index):
        loaded_indices.append(index)
        return {"index": index}

    records = LazyRecords(load_record, range(1000))
    assert list(records[10:][:2]) == [{"index": 10}, {"index": 11}]
    assert loaded_indices == [10, 11]


def test_merging_rejects_different_arrays_of_one_name():
    blob = encode_record({"size": np.array([1, np.nan])})
    assert list(decode_records([blob, blob])) == ["size"]
    with pytest.raises(ValueError, match="different arrays named 'size'"):
        decode_records([blob, encode_record({"size": np.array([2, np.nan])})])
