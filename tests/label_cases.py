"""Labelings of many shapes, and the single-score functions by the name of their score."""

import numpy as np

import gpumetrics as gm

FUNCTIONS = {
    "mi": gm.mutual_info_score,
    "nmi": gm.normalized_mutual_info_score,
    "ami": gm.adjusted_mutual_info_score,
    "vi": gm.variation_of_information,
    "joint_entropy": gm.joint_entropy,
    "conditional_entropy": gm.conditional_entropy,
    "homogeneity": gm.homogeneity_score,
    "completeness": gm.completeness_score,
    "v_measure": gm.v_measure_score,
    "rand": gm.rand_score,
    "ari": gm.adjusted_rand_score,
    "jaccard": gm.pair_jaccard_score,
    "fowlkes_mallows": gm.fowlkes_mallows_score,
    "purity": gm.purity_score,
}


def noisy(n, k, seed=0, agreement=0.7, k_pred=None):
    """Uniform classes, and a prediction that copies them for a share of the samples."""
    rng = np.random.default_rng(seed)
    true = rng.integers(k, size=n)
    return true, np.where(rng.random(n) < agreement, true % (k_pred or k), rng.integers(k_pred or k, size=n))


def _shapes():
    rng = np.random.default_rng(1)
    index = np.arange(240)
    true, pred = noisy(240, 6)
    return {
        "few clusters": (true, pred),
        "many clusters": noisy(400, 150),
        "unequal counts": noisy(300, 30, k_pred=4),
        "unrelated": noisy(300, 7, agreement=0),
        "independent": (index // 40, index % 8),
        "zipf": (rng.zipf(1.5, 300), rng.zipf(2.0, 300)),
        "sorted": (index // 35, index // 50),
        "equal": (true, 9 - true),
        "refined": (true, true * 6 + pred),
        "negative with gaps": (true * 7 - 20, pred * -50),
        "far apart": (true * 2**60 - 2**62, pred * 10**9),
        "one cluster": (true, np.zeros(240, int)),
        "one cluster each": (np.full(9, 3), np.full(9, -3)),
        "singletons": (true, index),
        "singletons each": (index, index[::-1]),
        "nearly singletons": (np.r_[0, 0, 2, 2, 4:200], np.r_[0, 0, 2, 3, 4, 4, 6:200]),
        "one outlier each": (np.r_[1, [0] * 299], np.r_[[0] * 299, 1]),
        "one sample": (np.array([5]), np.array([2])),
        "two samples": (np.array([0, 1]), np.array([0, 0])),
    }


SHAPES = _shapes()


def assert_scores(found, expected):
    """Every score in `found` is a float within the documented distance of its expected value."""
    assert found
    for name, value in found.items():
        assert isinstance(value, float), name
        assert abs(value - expected[name]) <= (1e-10 if name == "ami" else 1e-12), (
            name,
            value,
            expected[name],
        )
