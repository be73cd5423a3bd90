"""Pickles of every format open whole, and new ones name nothing private."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics import _pickles
from tests.format_1.results import results

STORED = Path(__file__).with_name("format_1")
NAMES = ["comparison", "evaluation", "silhouette", "estimate", "splits"]


def contents(result):
    """Everything that a user can read from a result, with floats rounded."""
    if isinstance(result, gm.Comparison):
        scores = np.round(list(result.scores().values()), 12)
        return scores, result.mapping(), result.splits(), result.merges(), result.coverage, result.n_samples
    if isinstance(result, gm.Evaluation):
        return result.names, result.reasons, {column: result[column].round(12) for column in result.columns}
    if isinstance(result, gm.Silhouette):
        means = np.round([result.score, *result.by_cluster.values()], 12)
        return means, list(result.by_cluster), result.samples.round(12), result.neighbors
    return np.round(result, 12) if isinstance(result, gm.Estimate) else result


@pytest.mark.parametrize("name", NAMES)
def test_format_1_opens_whole(name):
    stored, fresh = pickle.loads((STORED / f"{name}.pickle").read_bytes()), results()[name]
    assert type(stored) is type(fresh)
    np.testing.assert_equal(contents(stored), contents(fresh))


def test_a_stored_comparison_adds_up_with_a_new_one():
    stored, fresh = pickle.loads((STORED / "comparison.pickle").read_bytes()), results()["comparison"]
    assert (stored + fresh).scores() == (fresh + fresh).scores()


@pytest.mark.parametrize("name", NAMES)
def test_format_1_opens_before_the_package_is_imported(name):
    script = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
    stored, root = (STORED / f"{name}.pickle").read_bytes(), STORED.parents[1]
    printed = subprocess.check_output([sys.executable, "-c", script], input=stored, cwd=root)
    assert printed.decode().strip() == type(results()[name]).__name__


@pytest.mark.parametrize("name", NAMES)
def test_a_new_pickle_names_only_public_classes(name):
    result = results()[name]
    stored = pickle.dumps(result)
    texts = {str(argument) for _, argument, _ in pickletools.genops(stored)}
    assert {text for text in texts if text.startswith("gpumetrics")} == {"gpumetrics"}
    np.testing.assert_equal(contents(pickle.loads(stored)), contents(result))


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_later_format_is_refused(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_pickles, "FORMAT", _pickles.FORMAT + 1)
        stored = pickle.dumps(results()[name])
    with pytest.raises(ValueError, match="Upgrade gpumetrics"):
        pickle.loads(stored)
