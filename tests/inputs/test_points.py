"""Points and labels as people hold them, and the types that come back."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm
from tests import reference_points as reference
from tests.geometry_checks import SCORES, about, accuracy_for, assert_samples, check_every_score, true_score
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")

X, LABELS = HOSTILE["overlapping"](50, 6)
X = X.round()  # so that every floating type holds the same points
SAMPLES = reference.silhouette(X, LABELS).samples
EXPECTED = {score: true_score(score, X, LABELS) for score in SCORES}
NAMES = np.array(["oak", "elm", "", "fir", "yew", "ash", "Ash", "érable"])


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "every-other-row": lambda array: array.repeat(2, axis=0)[::2],
    "every-other-column": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "objects": lambda array: array.astype(object),
    "lists": lambda array: array.tolist(),
    "tuples-of-integers": lambda array: (
        list(map(tuple, array.astype(int).tolist())) if array.ndim == 2 else tuple(array.tolist())
    ),
}


def check_scores(points, labels, dtype=np.float64):
    for score, expected in EXPECTED.items():
        value = getattr(gm, score)(points, labels)
        assert type(value) is float
        assert value == about(score, expected, dtype)


def check_host_input(points, labels, dtype=np.float64):
    check_scores(points, labels, dtype)
    samples = gm.silhouette_samples(points, labels)
    assert type(samples) is np.ndarray
    assert samples.dtype == accuracy_for(dtype).dtype
    assert_samples(samples, SAMPLES, dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int16", "int32", "int64"])
def test_signed_types(dtype):
    check_host_input(X.astype(dtype), LABELS, dtype)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_unsigned_differences_do_not_wrap(dtype):
    check_host_input((X - X.min()).astype(dtype), LABELS, dtype)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float16"])
def test_the_whole_range_of_a_type(dtype):
    limits = (np.finfo if dtype == "float16" else np.iinfo)(dtype)
    spread = np.interp(X, [X.min(), X.max()], [0.99 * float(limits.min), 0.99 * float(limits.max)])
    check_every_score(spread.astype(dtype), LABELS)


def test_integers_that_float32_cannot_tell_apart():
    check_host_input(X.astype(np.int32) + 2**30, LABELS, np.int32)


def test_booleans():
    check_every_score(HOSTILE["overlapping"](50, 40)[0] > 0, LABELS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    check_host_input(LAYOUTS[layout](X), LAYOUTS[layout](LABELS))


@pytest.mark.parametrize(
    "labels",
    [NAMES[LABELS], NAMES[LABELS].tolist(), LABELS.astype(np.uint8), LABELS / 4, (LABELS - 4) * 2**60],
    ids=["text", "list-of-text", "uint8", "fractions", "wide-range"],
)
def test_kinds_of_labels(labels):
    check_host_input(X, labels)


def test_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, index=np.arange(50)[::-1]).astype({0: "int16", 1: "float32", 2: "Float64"})
    check_host_input(frame, pandas.Series(NAMES[LABELS], frame.index, dtype="category"))


@pytest.mark.parametrize("as_rows", [list, np.ndarray.tolist])
def test_a_pandas_column_of_embeddings(as_rows):
    check_host_input(pytest.importorskip("pandas").Series(as_rows(X)), LABELS)


ARROW_COLUMNS = {
    "lists": lambda rows: pa.array(rows.tolist()),
    "large lists": lambda rows: pa.array(rows.tolist(), pa.large_list(pa.int64())),
    "a slice": lambda rows: pa.array([[0.0], *rows.tolist()])[1:],
    "a slice of fixed size": lambda rows: pa.array([[0] * 6, *rows.tolist()], pa.list_(pa.float64(), 6))[1:],
    "chunks": lambda rows: pa.chunked_array([rows[:7].tolist(), rows[7:].tolist()]),
    "tensors": pa.FixedShapeTensorArray.from_numpy_ndarray,
}


@pytest.mark.parametrize("hold", ARROW_COLUMNS.values(), ids=ARROW_COLUMNS)
def test_an_arrow_column_of_embeddings(hold):
    pandas = pytest.importorskip("pandas")
    check_host_input(hold(X), LABELS)
    check_host_input(pandas.Series(pandas.arrays.ArrowExtensionArray(hold(X))), LABELS)


def test_a_polars_column_of_embeddings():
    polars = pytest.importorskip("polars")
    check_host_input(polars.Series(X.tolist()), LABELS)
    check_host_input(polars.Series(list(X), dtype=polars.Object), LABELS)
    check_host_input(polars.Series(X.astype(np.float32)), LABELS, np.float32)


def test_polars():
    polars = pytest.importorskip("polars")
    check_host_input(polars.DataFrame(X), polars.Series(NAMES[LABELS]))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_host_tensors_with_gradients(dtype):
    torch = pytest.importorskip("torch")
    points = torch.tensor(X, dtype=getattr(torch, dtype), requires_grad=True)
    check_host_input(points, torch.tensor(LABELS), np.float32)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_results_stay_where_the_input_was(dtype, to_device, to_host):
    points, labels = to_device(X.astype(dtype)), to_device(LABELS)
    check_scores(points, labels, dtype)
    samples = gm.silhouette_samples(points, labels)
    assert type(samples) is type(points)
    assert samples.dtype == accuracy_for(dtype).dtype
    assert_samples(to_host(samples), SAMPLES, dtype)


def test_device_views_with_host_labels(to_device):
    check_scores(to_device(X.T.copy()).T, NAMES[LABELS])
    check_scores(to_device(X.repeat(2, axis=1))[:, ::2], LABELS)


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "correlation", "manhattan", "canberra", "precomputed"]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_inputs_are_never_written(metric, dtype, to_device, to_host):
    # Sorted labels, because rows that need no reordering are the ones that might not be copied.
    sorted_labels = np.sort(LABELS)
    original = (reference.distances(X) if metric == "precomputed" else X).astype(dtype)
    points, labels = to_device(original.copy()), to_device(sorted_labels.copy())
    gm.silhouette(points, labels, metric=metric, noise=3)
    gm.silhouette_samples(points, labels, metric=metric)
    gm.dunn_score(points, labels, metric=metric)
    gm.davies_bouldin_score(points, labels)
    gm.calinski_harabasz_score(points, labels)
    assert_array_equal(to_host(points), original)
    assert_array_equal(to_host(labels), sorted_labels)
