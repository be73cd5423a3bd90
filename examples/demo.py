"""Scores k-means clusterings of scikit-learn's handwritten digits: one by one, then as a sweep."""

import argparse

from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

import gpumetrics as gm

CLUSTER_COUNTS = (5, 10, 15, 20)
SWEEP = range(2, 21)
SWEEP_SCORES = ("ari", "ami", "accuracy", "silhouette", "davies_bouldin")

AGAINST_THE_TRUTH = (
    gm.rand_score,
    gm.adjusted_rand_score,
    gm.pair_jaccard_score,
    gm.fowlkes_mallows_score,
    gm.mutual_info_score,
    gm.normalized_mutual_info_score,
    gm.adjusted_mutual_info_score,
    gm.homogeneity_score,
    gm.completeness_score,
    gm.v_measure_score,
    gm.purity_score,
    gm.joint_entropy,
    gm.conditional_entropy,
    gm.variation_of_information,
)
FROM_THE_POINTS = (gm.silhouette_score, gm.davies_bouldin_score, gm.calinski_harabasz_score, gm.dunn_score)


def best_backend():
    """Under "auto", data as small as this would stay on the CPU even beside a GPU."""
    try:
        gm.rand_score([0, 1], [0, 1], backend="cuda")
    except RuntimeError:
        return "cpu"
    return "cuda"


def print_row(name, cells, style=".4f"):
    print(f"{name:<30}", *(f"{cell:>9{style}}" for cell in cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "cuda"), help="default: cuda if a GPU works, else cpu")
    backend = parser.parse_args().backend or best_backend()

    X, digits = load_digits(return_X_y=True)
    runs = {k: KMeans(k, random_state=0).fit_predict(X) for k in SWEEP}
    clusterings = [runs[k] for k in CLUSTER_COUNTS]
    print(f"{len(X)} digits of {X.shape[1]} pixels. Back end: {backend}\n")

    print_row("k-means with k =", CLUSTER_COUNTS, style="d")
    print_row("entropy", [gm.entropy(labels, backend=backend) for labels in clusterings])
    for score in AGAINST_THE_TRUTH:
        print_row(score.__name__, [score(digits, labels, backend=backend) for labels in clusterings])
    for score in FROM_THE_POINTS:
        print_row(score.__name__, [score(X, labels, backend=backend) for labels in clusterings])

    table = gm.evaluate(runs, X, digits, SWEEP_SCORES, backend=backend)
    print(f"\nEvery k from {SWEEP[0]} to {SWEEP[-1]}, in one call of evaluate:\n\n{table}\n")
    print("Best k:", ", ".join(f"{table.best(score)} by {score}" for score in SWEEP_SCORES))


if __name__ == "__main__":
    main()
