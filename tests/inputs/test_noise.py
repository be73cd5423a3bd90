"""`noise=` finds its label, or says that the labels hold it in another type."""

import numpy as np
import pyarrow as pa
import pytest

import gpumetrics as gm

TRUE, NUMBERS = [0, 0, 1, 1, 2, 2], np.array([0, 0, 1, 1, -1, -1])
X = np.arange(6.0)[:, None]
CALLS = {
    "compare": lambda labels, noise: gm.compare(TRUE, labels, noise=noise),
    "evaluate": lambda labels, noise: gm.evaluate([TRUE, labels], X, noise=noise),
    "agreement": lambda labels, noise: gm.agreement([TRUE, labels], noise=noise),
    "silhouette": lambda labels, noise: gm.silhouette(X, labels, noise=noise),
    "estimate": lambda labels, noise: gm.estimate_silhouette(X, labels, noise=noise),
}
CLASHES = {
    "text": (NUMBERS.astype(str), -1, "'-1'"),
    "text of floats": (pa.array((NUMBERS / 1).astype(str)), -1, "'-1.0'"),
    "text for a float": (NUMBERS.astype(str).tolist(), -1.0, "'-1'"),
    "bytes": (NUMBERS.astype("S"), -1, "b'-1'"),
    "bytes for text": (NUMBERS.astype("S"), "-1", "b'-1'"),
    "integers": (NUMBERS, "-1", "-1"),
    "floats": (NUMBERS / 2, "-0.5", "-0.5"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("labels", "noise", "held"), CLASHES.values(), ids=CLASHES)
def test_noise_of_another_type_is_refused(call, labels, noise, held):
    with pytest.raises(TypeError, match=f"Pass noise={held},"):
        call(labels, noise)


def test_a_stack_on_a_device_is_checked(to_device):
    with pytest.raises(TypeError, match="Pass noise=-1,"):
        gm.agreement(to_device(np.array([TRUE, NUMBERS])), noise="-1")


def test_chunks_are_checked():
    chunked = pytest.importorskip("dask.array").from_array(NUMBERS, 2)
    with pytest.raises(TypeError, match="Pass noise=-1,"):
        gm.compare(TRUE, chunked, noise="-1")


def test_labels_that_lack_the_noise_may_have_any_type():
    runs = [
        NUMBERS.astype(str),
        np.uint8(TRUE),
        np.array(TRUE),
        pa.DictionaryArray.from_arrays(TRUE, [0, 1, 2, -1]),
    ]
    assert gm.evaluate(runs, labels_true=TRUE, noise="-1")["coverage"].tolist() == [4 / 6, 1, 1, 1]
