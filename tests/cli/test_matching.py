"""Options and the files' own declarations decide which rows are matched and which columns are scored."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

from .conftest import only

pytestmark = pytest.mark.filterwarnings("error")

POINTS = pd.DataFrame({"income": [0.5, 1.5, 2.5, 20.5, 21.5, 22.5], "kids": [0, 1, 0, 0, 1, 1]})
LABELS = pd.DataFrame({"cluster": [0, 0, 0, 1, 1, 1]})
IDS = [10, 400, 20, 410, 30, 420]
BARCODES = [f"AC{number}-1" for number in IDS]
SHUFFLE = [0, 3, 1, 4, 2, 5]
SILHOUETTE = pytest.approx(silhouette_score(POINTS, LABELS.cluster), abs=1e-12)
SHUFFLED_ARI = pytest.approx(adjusted_rand_score(LABELS.cluster, LABELS.cluster[SHUFFLE]))

UNNAMED_INDEXES = {
    "default": pd.RangeIndex(6),
    "stepped": pd.RangeIndex(5, 17, 2),
    "filtered": pd.Index(IDS),
    "barcodes": pd.Index(BARCODES),
    "concatenated": pd.Index([0, 1, 2, 0, 1, 2]),
    "dates": pd.date_range("2020-01-01", periods=6),
    "two levels": pd.MultiIndex.from_product([[1, 2], [5, 6, 7]]),
}
INDEXES = UNNAMED_INDEXES | {
    "named": pd.Index(IDS, name="cell"),
    "named range": pd.RangeIndex(6, name="cell"),
    "named levels": pd.MultiIndex.from_product([["a", "b"], [5, 6, 7]], names=["batch", "cell"]),
    "categories": pd.CategoricalIndex(BARCODES),
}
SAVED_INDEXES = [*((kind, "csv") for kind in UNNAMED_INDEXES), *((kind, "parquet") for kind in INDEXES)]


def save(frame, name, **options):
    (frame.to_csv if name.endswith(".csv") else frame.to_parquet)(name, **options)
    return name


def silhouette(command, *line):
    return only(command.scores(*line), "silhouette")


@pytest.fixture(autouse=True)
def _labels(command):
    save(LABELS, "k.csv", index=False)


@pytest.mark.parametrize(("kind", "suffix"), SAVED_INDEXES)
def test_an_index_is_neither_a_coordinate_nor_a_clustering(command, kind, suffix):
    points = save(POINTS.set_axis(INDEXES[kind]), f"x.{suffix}")
    runs = save(LABELS.set_axis(INDEXES[kind]), f"r.{suffix}")
    for labels in ["k.csv", runs]:
        assert silhouette(command, "evaluate", labels, "--points", points) == SILHOUETTE
        assert "coordinates (2): 'income', 'kids'." in command.notes
    assert only(command.scores("compare k.csv", runs)) == only(command.scores("compare", runs, "k.csv")) == 1


@pytest.mark.parametrize(("kind", "suffix"), SAVED_INDEXES)
def test_indexes_in_another_order_need_an_option(command, kind, suffix):
    truth = save(LABELS.set_axis(INDEXES[kind]), f"t.{suffix}")
    runs = save(LABELS.set_axis(INDEXES[kind]).iloc[SHUFFLE], f"r.{suffix}")
    points = save(POINTS.set_axis(INDEXES[kind]), f"x.{suffix}")
    for line in [f"compare {truth} {runs}", f"evaluate {runs} --points {points}"]:
        assert "differ in order. Pass --on" in command.error(line)
    assert only(command.scores("compare", truth, runs, "--by-position")) == SHUFFLED_ARI
    if kind == "concatenated":
        assert "has ID '0' in rows 1 and 2" in command.error("compare", truth, runs, "--on", "")
    else:
        assert only(command.scores("compare", truth, runs, "--on", "")) == 1
        assert silhouette(command, "evaluate", runs, "--points", points, "--on", "") == SILHOUETTE


@pytest.mark.parametrize("index", [range(1, 7), [0, 2, 3, 9, 7, 8], BARCODES])
def test_row_numbers_do_not_conflict_with_an_unrelated_index(command, index):
    save(LABELS, "t.csv")
    assert only(command.scores("compare t.csv", save(LABELS.set_axis(index), "r.csv"))) == 1


def test_indexes_that_overlap_in_part_need_an_option(command):
    save(LABELS.set_axis(BARCODES), "t.csv")
    save(LABELS.set_axis([*BARCODES[1:], "other"]), "r.parquet")
    assert "Pass --on '' or --by-position" in command.error("compare t.csv r.parquet")


def test_a_range_index_is_read_from_the_metadata(command):
    save(LABELS.rename_axis("id"), "t.parquet")
    save(LABELS.rename_axis("ID").iloc[SHUFFLE], "r.csv")
    assert only(command.scores("compare t.parquet r.csv --on id")) == 1
    assert "Pass --on 'ID'" in command.error("compare t.parquet r.csv")


def test_metadata_that_outlived_its_rows_is_ignored(command):
    pa.parquet.write_table(pa.Table.from_pandas(pd.concat([LABELS] * 2, ignore_index=True))[:6], "r.parquet")
    assert only(command.scores("compare k.csv r.parquet")) == 1


def test_ids_under_two_names(command):
    save(LABELS.set_axis(BARCODES), "unnamed.csv")
    save(LABELS.assign(cell=BARCODES), "named.csv", index=False)
    save(LABELS.assign(Barcode=BARCODES).iloc[SHUFFLE], "r.csv", index=False)
    assert "Pass --on 'Barcode' --on ''" in command.error("compare unnamed.csv r.csv --pred cluster")
    assert "Pass --on 'Barcode' --on 'cell'" in command.error("compare named.csv r.csv --true cluster")
    assert only(command.scores("compare unnamed.csv r.csv --on Barcode")) == 1
    assert command.notes == "note: matched 6 rows by 'Barcode' in r.csv, by the index in unnamed.csv.\n"
    assert only(command.scores("compare named.csv r.csv --on Barcode --on cell")) == 1
    assert "named.csv has no index" in command.error("compare named.csv unnamed.csv --on", "")


def test_a_misspelled_id_does_not_fall_back_on_the_indexes(command):
    save(LABELS.assign(cell=IDS), "t.csv")
    assert "Did you mean 'cell'?" in command.error("compare t.csv t.csv --on cel")


def test_several_names_in_one_file_make_one_id(command):
    labels = LABELS.set_axis(INDEXES["named levels"])
    save(labels, "t.parquet")
    assert only(command.scores("compare t.parquet --on batch --on cell", save(labels[::-1], "r.csv"))) == 1


def test_row_numbers_stand_in_only_for_ids_among_them(command):
    save(LABELS, "t.parquet")
    save(LABELS.assign(id=range(6)).iloc[SHUFFLE[:5]], "r.csv", index=False)
    assert only(command.scores("compare t.parquet r.csv --on id")) == 1
    save(LABELS.assign(id=range(1, 7)), "r.csv", index=False)
    assert "t.parquet has no 'id'. Add --on ''" in command.error("compare t.parquet r.csv --on id")
    assert only(command.scores("compare t.parquet r.csv --on id --on", ""), "coverage") == pytest.approx(
        5 / 7
    )


def test_shared_ids_are_not_scored(command):
    save(LABELS.assign(id=IDS), "t.csv", index=False)
    assert only(command.scores("compare t.csv", save(LABELS.assign(id=IDS), "r.parquet"))) == 1
    assert command.notes == "note: matched 6 rows by position, with IDs in 'id'.\n"
    save(LABELS.assign(id=IDS).iloc[SHUFFLE], "r.csv", index=False)
    assert only(command.scores("compare t.csv r.csv --by-position")) == SHUFFLED_ARI


@pytest.mark.parametrize(
    ("true_rows", "run_rows", "coverage"),
    [(slice(1, 4), slice(6), 1 / 2), (slice(6), slice(1, 4), 1 / 2), (slice(4), slice(2, 6), 1 / 3)],
)
def test_unmatched_rows_of_either_file_lower_the_coverage(command, true_rows, run_rows, coverage):
    save(LABELS.assign(id=IDS)[true_rows], "t.csv", index=False)
    save(LABELS.assign(id=IDS)[run_rows], "r.csv", index=False)
    save(POINTS.assign(id=IDS), "x.csv", index=False)
    for line in ["compare t.csv r.csv", "evaluate r.csv --truth t.csv --points x.csv"]:
        assert only(command.scores(line, "--on", "id"), "coverage") == pytest.approx(coverage)


def test_only_samples_of_the_label_files_count_for_the_coverage(command):
    save(LABELS.assign(id=IDS)[:5], "r.csv", index=False)
    save(POINTS.assign(id=IDS)[1:], "x.csv", index=False)
    line = "evaluate r.csv --points x.csv --on id"
    assert only(command.scores(line), "coverage") == pytest.approx(4 / 5)
    assert only(command.scores(line, "--noise", "1"), "coverage") == pytest.approx(2 / 5)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_label_file_also_holds_the_features(command, suffix):
    save(POINTS.join(LABELS), "all.csv", index=False)
    line = "evaluate all.csv --points " + save(POINTS, f"x.{suffix}", index=False)
    assert silhouette(command, line, "--pred", "cluster") == SILHOUETTE
    assert "'income' is named like labels. Pass --pred" in command.error(line)


@pytest.mark.parametrize("stale", [LABELS.cluster, [5, 9, 5, 9, 5, 9], list("aabbcc")])
def test_the_points_file_also_holds_labels(command, stale):
    save(POINTS.assign(Cluster=stale), "x.csv", index=False)
    assert silhouette(command, "evaluate k.csv --points x.csv") == SILHOUETTE
    save(LABELS.set_axis(["run"], axis=1), "r.csv", index=False)
    assert silhouette(command, "evaluate r.csv --truth k.csv --points x.csv") == SILHOUETTE


def test_a_coordinate_that_is_named_like_the_labels_needs_the_option(command):
    save(LABELS.set_axis(["x"], axis=1), "r.csv")  # R names a vector so.
    save(POINTS.set_axis(["x", "y"], axis=1), "x.csv")
    assert "'x' is named like labels" in command.error("evaluate r.csv --points x.csv")
    for names in ["all", "X,y"]:
        assert silhouette(command, "evaluate r.csv --points x.csv --coordinates", names) == SILHOUETTE


@pytest.mark.parametrize("header", [True, False])
def test_numbered_columns_share_no_name(command, header):
    save(pd.DataFrame({0: LABELS.cluster, 1: LABELS.cluster}), "r.csv", index=False, header=header)
    save(POINTS.set_axis([0, 1], axis=1), "x.csv", index=False, header=header)
    scores = command.scores("evaluate r.csv --points x.csv", "--header" if header else "--no-header")
    assert [row["silhouette"] for row in scores.values()] == [SILHOUETTE] * 2


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("name", "values"),
    [("id", IDS), ("row", range(6)), ("key", np.array(IDS, float)), ("index", [0, 1, 2, 0, 1, 2])],
)
def test_a_column_of_the_points_that_looks_like_ids_needs_an_option(command, name, values, suffix):
    points = POINTS.assign(**{name: values})
    line = "evaluate k.csv --points " + save(points, f"x.{suffix}", index=False)
    assert f"{name!r} looks like IDs. Pass --on, --coordinates a,b or --coordinates all" in command.error(
        line
    )
    assert silhouette(command, line, "--coordinates", "income, kids") == SILHOUETTE
    expected = silhouette_score(points, LABELS.cluster)
    assert silhouette(command, line, "--coordinates", "all") == pytest.approx(expected)
    assert "Did you mean 'kids'?" in command.error(line, "--coordinates", "income,kid")


def test_shared_numbers_may_be_a_feature_but_shared_words_are_ids(command):
    save(LABELS.assign(key=IDS), "r.csv", index=False)
    save(POINTS.assign(key=IDS), "x.csv", index=False)
    assert "'key' looks like IDs" in command.error("evaluate r.csv --points x.csv")
    assert silhouette(command, "evaluate r.csv --points x.csv --on key") == SILHOUETTE
    save(LABELS.assign(key=BARCODES), "r.csv", index=False)
    save(POINTS.assign(key=BARCODES), "x.csv", index=False)
    assert silhouette(command, "evaluate r.csv --points x.csv") == SILHOUETTE


def test_whole_numbers_that_cannot_be_ids(command):
    distances = cdist(*[np.array(IDS)[:, None]] * 2)
    expected = pytest.approx(silhouette_score(distances, LABELS.cluster, metric="precomputed"))
    save(pd.DataFrame({"size": IDS}), "x.csv", index=False)
    assert silhouette(command, "evaluate k.csv --points x.csv") == expected
    save(pd.DataFrame(distances), "d.csv")
    assert silhouette(command, "evaluate k.csv --points d.csv --metric precomputed") == expected


def test_an_array_of_points_has_no_names(command):
    np.save("x.npy", POINTS)
    assert silhouette(command, "evaluate k.csv --points x.npy --coordinates all") == SILHOUETTE
    assert command.notes == "note: matched 6 rows by position; coordinates (2): all columns.\n"
    assert "no named columns" in command.error("evaluate k.csv --points x.npy --coordinates 0")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("start", [0, 1])
def test_row_numbers_of_the_points_are_no_ids(command, suffix, start):
    numbers = pd.RangeIndex(start, start + 6)
    line = "evaluate r.csv --on id --points " + save(POINTS.set_axis(numbers), f"x.{suffix}")
    for ids in [IDS, BARCODES, [5, 1, 4, 2, 3, 9], numbers]:
        save(LABELS.assign(id=ids), "r.csv", index=False)
        assert silhouette(command, line) == SILHOUETTE
        assert f"by 'id' in r.csv, by position in x.{suffix}" in command.notes
    save(LABELS.assign(id=numbers).iloc[SHUFFLE], "r.csv", index=False)
    assert "Pass --on 'id' --on '' or --by-position" in command.error(line)
    assert silhouette(command, line, "--on", "") == SILHOUETTE
    expected = silhouette_score(POINTS, LABELS.cluster[SHUFFLE])
    assert silhouette(command, line, "--by-position") == pytest.approx(expected)


def test_any_other_index_of_the_points_holds_their_ids(command):
    save(LABELS.assign(id=BARCODES), "r.csv", index=False)
    save(POINTS.set_axis(BARCODES).iloc[SHUFFLE], "x.csv")
    assert silhouette(command, "evaluate r.csv --points x.csv --on id") == SILHOUETTE
    save(POINTS.set_axis(IDS), "x.csv")
    assert "No ID is in every file" in command.error("evaluate r.csv --points x.csv --on id")
    assert silhouette(command, "evaluate r.csv --points x.csv --on id --by-position") == SILHOUETTE
