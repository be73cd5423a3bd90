"""The plumbing between Dask arrays and tasks."""

import operator
import os

import numpy as np
import pytest

from gpumetrics._streaming import dask_graphs

da = pytest.importorskip("dask.array")


def test_only_dask_arrays_are_dask():
    assert dask_graphs.is_dask(da.zeros(3))
    assert not dask_graphs.is_dask(np.zeros(3))


def test_chunks_are_cut_at_every_boundary_and_never_empty():
    points, labels = np.arange(30).reshape(10, 3), np.arange(10)
    arrays = da.from_array(points, ((0, 4, 0, 6), (2, 1))), da.from_array(labels, ((7, 3, 0),)), -labels
    found = dask_graphs.aligned_chunks(*arrays)
    assert [chunk.rows for chunk in found] == [slice(0, 4), slice(4, 7), slice(7, 10)]
    for rows, parts in found:
        for part, whole in zip(parts, (points, labels, -labels), strict=True):
            np.testing.assert_array_equal(part.compute(), whole[rows])
    assert dask_graphs.aligned_chunks(da.zeros(0)) == []


def test_a_filtered_array_learns_its_length_and_is_left_as_it_was():
    labels = da.arange(10, chunks=3)
    filtered = labels[labels > 3]
    assert dask_graphs.with_known_shape(filtered).chunks == ((0, 2, 3, 1),)
    assert np.isnan(filtered.shape[0])


@pytest.mark.parametrize("count", [1, 2, 9, 70])
def test_a_tree_keeps_the_order(count):
    leaves = [dask_graphs.constant([index]) for index in range(count)]
    assert dask_graphs.merge_in_tree(operator.add, leaves).compute() == list(range(count))


def test_the_cluster_runs_tasks_in_other_processes_on_loopback(cluster):
    assert dask_graphs.task(os.getpid).compute() in cluster.run(os.getpid).values()
    assert all(address.startswith("tcp://127.0.0.1:") for address in cluster.nthreads())
    listening = cluster.cluster.scheduler.http_server._sockets.values()
    assert {socket.getsockname()[0] for socket in listening} == {"127.0.0.1"}
