"""Draws the manual's pictures into docs/images: `make pictures`."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_digits, make_circles

import gpumetrics as gm
from gpumetrics import plot

IMAGES = Path(__file__).parent / "images"


def save(ax: Axes, name: str) -> None:
    ax.figure.savefig(IMAGES / f"{name}.png", dpi=90, metadata={"Software": None})
    pyplot.close("all")


def rings() -> None:
    X, _ = make_circles(1000, noise=0.05, factor=0.5, random_state=0)
    X = np.vstack([X, np.random.default_rng(0).uniform(-1.5, 1.5, (60, 2))])
    runs = {
        size: HDBSCAN(min_cluster_size=size, copy=True).fit_predict(X) for size in (3, 4, 5, 10, 20, 30, 40)
    }
    table = gm.evaluate(runs, X, scores=["silhouette", "dbcv"], noise=-1)
    _, panels = pyplot.subplots(1, 4, figsize=(11, 2.8), layout="constrained")
    plot.sweep(table, ["silhouette", "dbcv"], xlabel="HDBSCAN's min_cluster_size", ax=panels[::2])
    for ax, score in zip(panels[1::2], ("silhouette", "dbcv"), strict=True):
        labels = runs[table.best(score)]
        ax.scatter(*X[labels < 0].T, s=4, color="0.8")
        ax.scatter(*X[labels >= 0].T, s=4, c=labels[labels >= 0] % 10, cmap="tab10", vmin=0, vmax=10)
        ax.set_title(f"the choice of {score}", fontsize="medium")
        ax.set(aspect="equal", xticks=[], yticks=[])
    save(panels[0], "rings")


def digits() -> None:
    X, truth = load_digits(return_X_y=True)
    runs = {k: KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in range(6, 15)}
    save(plot.silhouette(gm.silhouette(X, runs[10]), runs[10]), "silhouette")
    save(plot.sweep(gm.evaluate(runs, X, truth, ["silhouette", "inertia", "ari"]))[0], "sweep")
    save(plot.comparison(gm.compare(truth, runs[10]), normalize="true"), "comparison")
    save(plot.agreement(gm.agreement(runs), runs, score="ari"), "agreement")


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    IMAGES.mkdir(exist_ok=True)
    rings()
    digits()
