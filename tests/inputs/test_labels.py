"""Labels as people hold them: every container gives the table of the plain integers."""

import array
import datetime
import enum
import uuid
from collections import Counter
from importlib import import_module

import numpy as np
import pyarrow as pa
import pytest

import gpumetrics as gm
from tests import reference_labels as reference
from tests.label_cases import assert_scores, noisy

WORDS = np.array(["", "ash", "elm", "oak", "ölbaum"])  # in sorted order
UNSORTED = ["oak", "unused", "", "ölbaum", "elm", "ash"]


def library(name):
    pytest.importorskip(name.partition(".")[0], reason=f"{name} is not installed")
    return import_module(name)


def pandas(values, dtype=None):
    return library("pandas").Series(values, dtype=dtype)


def polars(values, dtype=None):
    return library("polars").Series(values, dtype=dtype and getattr(library("polars"), dtype))


def torch(values, dtype):
    return library("torch").tensor(values, dtype=getattr(library("torch"), dtype))


def in_chunks(values):
    return [pa.array(values[:7]), pa.array(values[7:])]


def as_uuids(numbers):
    return pa.array(
        [None if number is None else uuid.UUID(int=number).bytes for number in numbers], pa.uuid()
    )


# Each keeps the order of the integers.
CONTAINERS = {
    "list": lambda y: y.tolist(),
    "tuple of NumPy integers": tuple,
    "array.array": lambda y: array.array("h", y),
    "list of huge integers": lambda y: [2**63 - 3 + label for label in y.tolist()],
    "list of integers and floats": lambda y: [[-1, 0.5, 2**53, 2**53 + 1, 1e30][label] for label in y],
    "list of floats": lambda y: (y / 4).tolist(),
    "list of strings": lambda y: WORDS[y].tolist(),
    "list of strings that differ by nulls": lambda y: ["a" + "\0" * label for label in y],
    "list of dates": lambda y: [datetime.date(2020, 1, 1 + label) for label in y],
    "big-endian": lambda y: y.astype(">i4"),
    "strided": lambda y: np.repeat(y, 2)[::2],
    "read-only": lambda y: np.frombuffer(y.tobytes(), y.dtype),
    "whole floats": lambda y: y.astype(np.float16),
    "fractions": lambda y: np.where(y == 0, np.where(np.arange(len(y)) % 2, 0.0, -0.0), y / 8),
    "large floats": lambda y: (y * 2.0**31).astype(np.float32),
    "long doubles": lambda y: y.astype(np.longdouble) / 3,
    "unicode": lambda y: WORDS[y],
    "bytes": lambda y: np.char.encode(WORDS, "utf-8")[y],
    "objects": lambda y: WORDS.astype(object)[y],
    "StringDType": lambda y: WORDS.astype("T")[y],
    "datetimes": lambda y: y.astype("M8[D]"),
    "masked, with nothing masked": np.ma.array,
    "Arrow integers": lambda y: pa.array(y),
    "Arrow strings": lambda y: pa.array(["skipped", *WORDS[y]])[1:],
    "Arrow chunks": lambda y: pa.chunked_array(in_chunks(WORDS[y])),
    "Arrow dictionaries": lambda y: pa.chunked_array([c.dictionary_encode() for c in in_chunks(WORDS[y])]),
    "Arrow dictionary with repeats": lambda y: pa.DictionaryArray.from_arrays(
        y + np.arange(len(y)) % 2 * 5, np.tile(WORDS, 2)
    ),
    "pandas integers": pandas,
    "pandas index": lambda y: library("pandas").Index(y),
    "pandas nullable": lambda y: pandas(y, "UInt8"),
    "pandas Arrow": lambda y: pandas(y, "int16[pyarrow]"),
    "pandas strings": lambda y: pandas(WORDS[y], "string[pyarrow]"),
    "pandas Python strings": lambda y: pandas(WORDS[y], "string[python]"),
    "pandas categorical": lambda y: pandas(library("pandas").Categorical(WORDS[y], UNSORTED)),
    "pandas bare categorical": lambda y: library("pandas").Categorical(y, np.arange(5000)[::-1]),
    "pandas intervals": lambda y: library("pandas").cut(y, 5),
    "Polars integers": polars,
    "Polars strings": lambda y: polars(WORDS[y]),
    "Polars categorical": lambda y: polars(WORDS[y], "Categorical"),
    "Polars enum": lambda y: polars(WORDS[y]).cast(library("polars").Enum(UNSORTED)),
    "Polars objects": lambda y: polars([uuid.UUID(int=int(label)) for label in y], "Object"),
    "Arrow UUIDs": lambda y: as_uuids(y.tolist()),
    "Arrow UUIDs in chunks": lambda y: pa.chunked_array([as_uuids(y[:7].tolist()), as_uuids(y[7:].tolist())]),
    "pandas UUIDs": lambda y: pandas(library("pandas").arrays.ArrowExtensionArray(as_uuids(y.tolist()))),
    "Arrow JSON": lambda y: pa.array(WORDS[y], pa.json_()),
    "an unused category of another type": lambda y: library("pandas").Categorical(WORDS[y], [-1, *UNSORTED]),
    "an unused infinity": lambda y: pa.DictionaryArray.from_arrays(y, [0, 1, 2, 3, 4, np.inf]),
    "PyTorch": lambda y: torch(y, "int32"),
    "PyTorch with a gradient": lambda y: torch(y, "bfloat16").requires_grad_(),
    "list of PyTorch scalars": lambda y: list(torch(y, "int64")),
    "JAX": lambda y: library("jax.numpy").asarray(y),
}


@pytest.mark.parametrize("n", [60, 1500], ids=["sorted", "hashed"])
@pytest.mark.parametrize("hold", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_table(hold, n):
    true, pred = noisy(n, 5)
    assert (
        gm.contingency_matrix(hold(true), hold(pred)).tolist() == gm.contingency_matrix(true, pred).tolist()
    )


@pytest.mark.parametrize("name", ["unicode", "fractions", "Arrow chunks", "Polars strings"])
def test_long_columns_are_encoded_in_parts(name):
    true, pred = noisy(150_001, 5)
    true[::-1].sort()  # so that the parts hold different labels
    found = gm.contingency_matrix(CONTAINERS[name](true), CONTAINERS[name](pred))
    assert found.tolist() == gm.contingency_matrix(true, pred).tolist()


@pytest.mark.parametrize("hold", [np.array, list, pa.array, pandas, polars, lambda y: pandas(y, "boolean")])
def test_booleans_stay_booleans(backend, hold):
    mapping = gm.compare(hold([True, False, False]), [4, 2, 2]).mapping()
    assert repr(mapping) == "{2: False, 4: True}"


@pytest.mark.parametrize("labels", [np.array([0.0, 1, 1, 3]), np.array([0.5, 1, 1, 2**40]), np.arange(4) > 1])
def test_floats_and_booleans_on_a_device(backend, to_device, labels):
    found, expected = gm.compare(to_device(labels), [0, 1, 1, 2]), gm.compare(labels, [0, 1, 1, 2])
    assert (found.scores(), found.mapping()) == (expected.scores(), expected.mapping())


def with_gaps(labels, gap=None):
    return [gap if index % 7 == 2 else label for index, label in enumerate(labels.tolist())]


WITH_MISSING = {
    "None": with_gaps,
    "NaN among strings": lambda y: with_gaps(WORDS[y], np.nan),
    "NaN": lambda y: np.array(with_gaps(y, np.nan)),
    "NaNs of both signs": lambda y: np.array(with_gaps(y / 2 + 1, np.nan)) * np.where(y % 2, 1, -1),
    "NaT": lambda y: np.array(with_gaps(y, "NaT"), "M8[s]"),
    "masked": lambda y: np.ma.masked_equal(with_gaps(y, 9), 9),
    "Arrow integers": lambda y: pa.array(with_gaps(y + 2**60)),
    "Arrow strings": lambda y: pa.array(with_gaps(WORDS[y])),
    "Arrow dictionary": lambda y: pa.array(with_gaps(WORDS[y])).dictionary_encode(),
    "Arrow null in the dictionary": lambda y: pa.array(with_gaps(WORDS[y])).dictionary_encode("encode"),
    "Arrow UUIDs": lambda y: as_uuids(with_gaps(y)),
    "Polars objects": lambda y: polars(with_gaps(y + 0.5), "Object"),
    "pandas NA": lambda y: with_gaps(y, library("pandas").NA),
    "pandas nullable": lambda y: pandas(with_gaps(y + 2**60), "Int64"),
    "pandas strings": lambda y: pandas(with_gaps(WORDS[y]), "string"),
    "pandas categorical": lambda y: pandas(with_gaps(WORDS[y]), "category"),
    "Polars integers": lambda y: polars(with_gaps(y)),
    "Polars NaN": lambda y: polars(with_gaps(y / 1, np.nan)),
    "Polars categorical": lambda y: polars(with_gaps(WORDS[y]), "Categorical"),
}


@pytest.mark.parametrize("n", [60, 1500], ids=["sorted", "hashed"])
@pytest.mark.parametrize("hold", WITH_MISSING.values(), ids=WITH_MISSING)
def test_missing_labels_raise_or_are_dropped(hold, n):
    true, pred = noisy(n, 5)
    with pytest.raises(ValueError, match=r"labels_pred has missing labels.*position 2.*missing='drop'"):
        gm.rand_score(true, hold(pred))
    kept = np.arange(n) % 7 != 2
    found = gm.compare(true, hold(pred), missing="drop")
    assert found.scores() == pytest.approx(gm.compare(true[kept], pred[kept]).scores(), abs=1e-14)
    assert (found.n_samples, found.coverage) == (kept.sum(), kept.mean())


def test_nan_on_a_device_is_missing(backend, to_device):
    labels = to_device(np.array([1, np.nan, 1, 2.5, np.nan], np.float32))
    assert gm.compare(labels, [0, 0, 0, 1, 2], missing="drop").mapping() == {0: 1, 1: 2.5}


@pytest.mark.parametrize("labels", [[None] * 3, np.full(3, np.nan), pa.nulls(3), pa.nulls(3, pa.string())])
def test_nothing_but_missing_labels(backend, labels):
    found = gm.compare(labels, [0, 1, 1], missing="drop")
    assert (found.n_samples, found.coverage, found.mapping(), found.splits()) == (0, 0, {}, [])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("others", [(1, 2), (0.5, np.nan)], ids=["whole", "fraction"])
def test_subnormal_labels_are_not_zero(backend, to_device, dtype, others):
    tiny = np.finfo(dtype).smallest_subnormal
    true, pred = noisy(300, 7)
    labels = np.array([0.0, -0.0, tiny, 2 * tiny, -tiny, *others], dtype)[true]
    kept = labels == labels
    found = gm.compare(to_device(labels), to_device(pred), "drop")
    assert_scores(found.scores(), reference.all_scores(labels[kept], pred[kept]))


@pytest.mark.parametrize("odd", [1, 2, 300, -1, 0.5, np.True_])
def test_a_list_that_only_starts_with_booleans(odd):
    labels = [True, False, odd, False, True, odd]
    assert gm.contingency_matrix(labels, range(6)).tolist() == reference.dense(
        Counter(zip(labels, range(6), strict=True))
    )


def test_pandas_indexes_must_agree():
    true = pandas([0, 0, 1, 1])
    shuffled = true.iloc[[0, 2, 1, 3]]
    with pytest.raises(ValueError, match=r"labels_pred.reindex\(labels_true.index\)"):
        gm.adjusted_rand_score(true, shuffled)
    assert gm.adjusted_rand_score(true, shuffled.reindex(true.index)) == 1
    assert gm.adjusted_rand_score(true, shuffled.to_numpy()) == -0.5


def test_the_remedy_for_a_default_index_is_to_match_by_position():
    shuffled, fresh = pandas([0, 0, 1, 1]).iloc[[0, 2, 1, 3]], pandas([0, 1, 0, 1])
    with pytest.raises(ValueError, match=r"Either match them by position with labels_pred.to_numpy\(\)"):
        gm.adjusted_rand_score(shuffled, fresh)
    with pytest.raises(ValueError, match="Either align them by index"):
        gm.adjusted_rand_score(fresh, shuffled)


@pytest.mark.parametrize("unit", ["M8[D]", "M8[ns]", "m8[ns]", "m8[Y]"])
def test_times_come_back_as_times(unit):
    times = np.array([5, 5, 5, 9]).astype(unit)
    found = gm.compare(times, times[::-1]) + gm.compare(times[:1], times[:1])
    details = gm.silhouette(np.arange(4)[:, None], times)
    labels = [*found.mapping(), *found.mapping().values(), found.splits()[0].label, *found.merges()[0].parts]
    for label in [*labels, *details.by_cluster]:
        assert type(label) is not int
        assert np.array(label).astype(unit) in times


def test_uuids_come_back_as_uuids():
    assert gm.compare(as_uuids([7, 7, 9]), [0, 0, 1]).mapping() == {0: uuid.UUID(int=7), 1: uuid.UUID(int=9)}


def test_comparisons_whose_labels_have_no_common_order_do_not_add():
    with pytest.raises(TypeError, match="cannot be ordered together"):
        gm.compare([frozenset("a")], [0]) + gm.compare([frozenset("b")], [1])


Colour = enum.Enum("Colour", "red green")


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ([0, 1, 2], ValueError, r"different lengths \(2 and 3\)"),
        (np.zeros((2, 1)), ValueError, r"1-D.*\(2, 1\)"),
        (np.array(3), ValueError, "1-D"),
        ([[0], [1]], ValueError, "1-D"),
        ([(0, 1), (1, 0)], ValueError, "1-D"),
        (pa.array([[0], [1]]), ValueError, "1-D"),
        ([1, "1"], TypeError, "int and str"),
        (["a", b"a"], TypeError, "bytes and str"),
        (np.array([1, "1"], object), TypeError, "int and str"),
        ([frozenset("a"), frozenset("b")], TypeError, "frozenset, which cannot be ordered"),
        ([0.5, np.complex128(1j)], TypeError, "complex128 and float"),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2)), ValueError, "1-D"),
        (list(Colour), TypeError, "cannot be ordered"),
        (np.array([0, np.inf]), ValueError, "infinity"),
        ([0.5, float("inf")], ValueError, "infinity"),
        (np.array([0, 1j]), TypeError, "complex128"),
        ("ab", TypeError, "not str"),
        ({0, 1}, TypeError, "not set"),
        (iter([0, 1]), TypeError, "not list_iterator"),
    ],
)
def test_bad_labels_are_named(labels, error, message):
    with pytest.raises(error, match=f"labels_pred.*{message}"):
        gm.adjusted_rand_score([0, 1], labels)
