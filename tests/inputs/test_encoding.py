"""Labels are told apart as Python does, in every layout and on any number of threads."""

import numpy as np
import pyarrow as pa
import pytest

import gpumetrics as gm
from gpumetrics._inputs import encoding
from gpumetrics._inputs.labels import read_labels

# Of every length around the word sizes, and differing in one byte at every position.
WORDS = sorted(
    {"a" * length for length in range(41)}
    | {
        "a" * at + byte + "a" * (length - at - 1)
        for length in range(41)
        for at in range(length)
        for byte in "b\0é"
    }
)
TEXT_TYPES = ["string", "large_string", "string_view", "binary", "large_binary", "binary_view"]


@pytest.fixture(autouse=True)
def _three_threads_and_short_tasks(monkeypatch):
    monkeypatch.setattr("gpumetrics._backends.dispatch.thread_count", lambda: 3)
    monkeypatch.setattr(encoding, "_SHORTEST_TASK", 300)
    monkeypatch.setattr(encoding, "_LONGEST_TASK", 1100)


def drawn(labels, n=9000):
    return [labels[index] for index in np.random.default_rng(0).integers(len(labels), size=n)]


def assert_reads_as(held, labels):
    """The same labels come back, and no two codes stand for one label."""
    labeling = read_labels(held, "labels", "drop")
    names = [*labeling.dictionary.tolist(), None]
    assert [names[code] for code in labeling.values] == labels
    assert len(set(labeling.values.tolist())) == len(set(labels))
    assert labeling.has_missing == (None in labels)


@pytest.mark.parametrize("kind", TEXT_TYPES)
@pytest.mark.parametrize("nulls", [0, 200])
def test_arrow_text_in_sliced_and_empty_chunks(kind, nulls):
    labels = drawn([word.encode() if "binary" in kind else word for word in WORDS] + [None] * nulls)
    whole = pa.array(labels, getattr(pa, kind)())
    chunks = [whole[3:3], whole[3:14], pa.array(labels[14:5001], whole.type), whole[5001:]]
    assert_reads_as(pa.chunked_array(chunks), labels[3:])


@pytest.mark.parametrize("labels", [[""], ["", None], ["", "a"]], ids=repr)
def test_arrow_text_with_hardly_any_bytes(labels):
    assert_reads_as(pa.array(labels * 500), labels * 500)


@pytest.mark.parametrize("kind", ["int8", "uint16", "int32", "uint64"])
def test_arrow_integers_with_nulls(kind):
    limits = np.iinfo(kind)
    labels = drawn([limits.min, 1, limits.max, None])
    assert_reads_as(pa.array(labels, kind)[5:], labels[5:])


@pytest.mark.parametrize("size", [1, 3, 7, 8, 9, 15, 16, 17, 24, 40])
@pytest.mark.parametrize("step", [1, -3])
def test_fixed_width_bytes(size, step):
    array = np.array(drawn([word.encode() for word in WORDS]), f"S{size}")[::step]
    assert_reads_as(array, array.tolist())


@pytest.mark.parametrize("odd", ["ö", "a\0", "\ud800", None], ids=ascii)
@pytest.mark.parametrize("hold", [list, tuple, lambda labels: np.array(labels, object)])
@pytest.mark.parametrize("are_shared", [True, False])
def test_python_strings(odd, hold, are_shared):
    labels = drawn([word for word in WORDS if "\0" not in word], 20_000)
    labels = labels if are_shared else [f"{label}." for label in labels]
    labels[-7] = odd
    assert_reads_as(hold(labels), labels)


def test_shared_objects_of_two_types_are_refused():
    for labels in (["1"] * 3000 + [1], np.array(["1"] * 3000 + [b"1"], object)):
        with pytest.raises(TypeError, match="cannot be ordered"):
            gm.entropy(labels)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("last", [0.5, 60_000, np.nan])
def test_floats_whose_last_value_decides(dtype, last):
    array = np.array([*drawn([3, 0.0, -0.0, -2]), last], dtype)
    found = gm.compare(array, array, "drop")
    assert list(found.mapping()) == np.unique(array[array == array]).tolist()


@pytest.mark.parametrize("beyond", [2.0**31, -(2.0**31) - 1, 1e300])
def test_whole_floats_beyond_int32(beyond):
    array = np.array([*drawn([0, 2**31 - 1, -(2**31) + 1]), beyond])
    assert list(gm.compare(array, array).mapping()) == np.unique(array).tolist()


def test_nearly_as_many_labels_as_samples():
    ids = np.array(drawn(np.random.default_rng(1).integers(2**63, size=50_000), 100_000))
    codes, distinct = encoding.factorize(ids)
    assert (distinct[codes] == ids).all()
    assert len(distinct) == len(np.unique(ids))


@pytest.mark.parametrize("nulls", [0, 1])
def test_polars_categories_shared_with_another_column(nulls):
    polars = pytest.importorskip("polars")
    other = polars.Series([f"other {index}" for index in range(3000)], dtype=polars.Categorical)
    labels = ["b", "other 7", "a", "b"] + [None] * nulls
    column = polars.Series(labels, dtype=other.dtype)
    found, expected = (gm.compare(range(len(labels)), each, "drop", "a") for each in (column, labels))
    assert (found.scores(), found.merges(), found.mapping()) == (
        expected.scores(),
        expected.merges(),
        expected.mapping(),
    )
