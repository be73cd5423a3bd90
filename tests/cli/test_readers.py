"""A file as people save it gives the result of a clean one, or a message that names the cause."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score, silhouette_score

from .conftest import only, table

pytestmark = pytest.mark.filterwarnings("error")

TRUE = ["cat", "cat", "cat", "dog", "dog", "owl", "owl", "owl"]
PRED = [1, 1, 2, 2, 2, 0, 0, 1]
IDS = [f"r{number}" for number in range(8)]
ARI = pytest.approx(adjusted_rand_score(TRUE, PRED), abs=1e-12)
X = np.random.default_rng(0).normal(size=(8, 2))

RUNS = table({"id": IDS, "run": PRED})
ONE_COLUMN = table({"run": PRED})


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "capitals": lambda text: text.replace("id", "ID"),
    "no last line end": str.rstrip,
    "blank lines around": lambda text: f"\n\n{text}\n \n\n",
    "a title": lambda text: "Results of March\n" + text,
    "a title and a gap": lambda text: "Results\n\n" + text,
    "a title with a comma": lambda text: "Results, as of March\n" + text,
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "a comma after each row": lambda text: text.replace("\n", ",\n"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ways_of_saving_change_nothing(command, save):
    command.write({"t.csv": save(table({"id": IDS[::-1], "class": TRUE[::-1]})), "r.csv": save(RUNS)})
    assert command.scores("compare t.csv r.csv --on id")["run"]["ari"] == ARI
    command.write({"t.csv": table({"class": TRUE}), "r.csv": save(ONE_COLUMN)})
    assert command.scores("compare t.csv r.csv")["run"]["ari"] == ARI


@pytest.mark.parametrize("first", ["1", "10", "100"])
def test_a_windows_line_end_may_straddle_two_blocks(command, first):
    command.write({"r.csv": f"run\r\n{first}\r\n" + "1\r\n2\r\n" * 200_000})
    assert command.scores("compare r.csv r.csv")["run"]["coverage"] == 1


@pytest.mark.parametrize("blank", ["\n", ",\n", "  \n", ",,,\n"])
def test_blank_rows_and_padded_titles(command, blank):
    runs = "Results,\n" + blank + RUNS.replace("r3", blank + "r3") + blank
    command.write({"t.csv": table({"id": IDS, "class": TRUE}), "r.csv": runs})
    assert only(command.scores("compare t.csv r.csv --on id")) == ARI
    assert only(command.scores("compare t.csv r.csv")) == ARI


@pytest.mark.parametrize("true_header", [True, False])
@pytest.mark.parametrize("pred_header", [True, False])
def test_no_header_is_scored_and_no_sample_lost(command, true_header, pred_header):
    command.write({"t.csv": table({"t": TRUE}, header=true_header)})
    command.write({"r.csv": table({"p": PRED}, header=pred_header)})
    assert only(command.scores("compare t.csv r.csv")) == ARI


@pytest.mark.parametrize("names", [(0, 1, 2), (3, 4, 5), (0.5, 0.2, 0.1)])
def test_clusterings_named_by_numbers(command, names):
    command.write({"t.csv": table({"t": TRUE}), "r.csv": table(dict.fromkeys(names, PRED))})
    scores = command.scores("compare t.csv r.csv")
    assert {name: row["ari"] for name, row in scores.items()} == dict.fromkeys(map(str, names), ARI)


@pytest.mark.parametrize(
    ("true", "pred"),
    [("0 0 1 1 2", "0 1 1 1 0"), ("emu cat cat dog owl", "x a a b c"), ("e1 e2 e2 e3 e3", "c9 c1 c1 c1 c2")],
)
def test_a_first_row_in_doubt_needs_the_option(command, true, pred):
    true, pred = true.split(), pred.split()
    command.write({"t.csv": "\n".join(true), "r.csv": "\n".join(pred)})
    assert "may be a header or a sample. Pass --header or --no-header" in command.error("compare t.csv r.csv")
    for option, start in [("--no-header", 0), ("--header", 1)]:
        expected = adjusted_rand_score(true[start:], pred[start:])
        assert only(command.scores("compare t.csv r.csv", option)) == pytest.approx(expected)


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_the_default_header_of_pandas_is_never_a_sample(command, end):
    codes = pd.Series(pd.factorize(pd.Series(TRUE))[0])
    command.write({"r.csv": pd.Series(PRED).to_csv(index=False).replace("\n", end)})
    command.write({"named.csv": table({"t": TRUE}), "words.csv": pd.Series(TRUE).to_csv(index=False)})
    command.write({"codes.csv": codes.to_csv(index=False).replace("\n", end)})
    np.save("t.npy", codes)
    for truth in ["named.csv", "words.csv", "t.npy"]:
        assert command.scores("compare", truth, "r.csv")["0"]["ari"] == ARI
    assert "Pass --header or --no-header" in command.error("compare codes.csv r.csv")
    assert only(command.scores("compare codes.csv r.csv --header")) == ARI
    pd.DataFrame(points := np.hstack([X, X])).to_csv("x.csv", index=False)
    found = only(command.scores("evaluate r.csv --points x.csv"), "silhouette")
    assert found == pytest.approx(silhouette_score(points, PRED), abs=1e-12)


def test_the_default_header_of_pandas_below_a_title(command):
    runs = "Results\n\n" + table(dict.fromkeys(range(3), PRED))
    command.write({"t.csv": table({"t": TRUE}), "r.csv": runs})
    assert command.scores("compare t.csv r.csv")["2"]["ari"] == ARI


def test_first_rows_that_recur_as_labels_are_samples_unless_declared(command):
    true, pred = [1, 1, 0, 0, 2, 2], [1, 1, 2, 2, 0, 0]
    command.write({"t.csv": table({0: true}), "r.csv": table({1: pred})})
    assert only(command.scores("compare t.csv r.csv --header")) == 1
    expected = adjusted_rand_score([0, *true], [1, *pred])
    assert only(command.scores("compare t.csv r.csv")) == pytest.approx(expected)
    assert command.notes == "note: matched 7 rows by position.\n"


@pytest.mark.parametrize("end", ["\n", " \n", "\xa0\n", "\u3000"])
def test_blank_lines_after_a_single_column(command, end):
    command.write({"t.csv": table({"t": TRUE}), "r.csv": table({"p": PRED}) + end})
    assert only(command.scores("compare t.csv r.csv")) == ARI


@pytest.mark.parametrize(
    "ids",
    [
        range(-3, 5),
        [-(2**63), *range(6), 2**63 - 1],
        ["7", "07", "007", "+7", "0x7", "0", "-0", "00"],
        ["7", "07", "007", "1", "2", "3", "4", "5"],
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_ids_that_look_like_integers(command, ids, step):
    command.write({"t.csv": table({"id": ids[::step], "t": TRUE[::step]})})
    command.write({"r.csv": table({"id": ids, "p": PRED})})
    assert only(command.scores("compare t.csv r.csv --on id")) == ARI
    command.write({name: table({"id": [*ids[:7], ids[1]], "p": PRED}) for name in ("t.csv", "r.csv")})
    assert f"ID '{ids[1]}' in rows 2 and 8" in command.error("compare t.csv r.csv --on id")


def test_whole_floats_meet_long_integer_ids(command):
    ids = np.arange(1, 9) * 10**14
    pd.DataFrame({"id": ids.astype(float), "p": PRED}).to_parquet("r.parquet")
    command.write({"t.csv": table({"id": ids, "t": TRUE})})
    assert only(command.scores("compare t.csv r.parquet --on id")) == ARI
    assert command.notes == "note: matched 8 rows by 'id'.\n"


def test_labels_and_ids_are_text(command):
    ids, labels = [str(10**20 + number) for number in range(4)], ["1.1", "1.1", "1.10", "01.1"]
    command.write({"t.csv": table({"id": ids, "t": list("aabc")})})
    command.write({"r.csv": table({"id": ids[::-1], "p": labels[::-1]})})
    assert only(command.scores("compare t.csv r.csv --on id")) == 1


def test_labels_differ_by_letter_case(command):
    command.write({"t.csv": table({"t": list("xxyy")}), "r.csv": table({"p": list("aaAA")})})
    assert only(command.scores("compare t.csv r.csv")) == 1
    assert "'a' and 'A' in column 'p' count as different" in command.notes


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_both_zeros_are_one_label(command, dtype):
    np.save("t.npy", [0, 0, 1, 1])
    np.save("r.npy", rounded := np.array([-0.0, 0, 1, 1], dtype))
    pd.DataFrame({"p": rounded}).to_parquet("r.parquet")
    assert only(command.scores("compare t.npy r.npy")) == only(command.scores("compare t.npy r.parquet")) == 1


@pytest.mark.parametrize("gap", ["", '""', "NA", "NaN"])
def test_missing_labels(command, gap):
    command.write({"t.csv": table({"t": TRUE}), "r.csv": table({"p": [*PRED[:2], gap, *PRED[3:]]})})
    assert "'p' lacks 1 of its labels, the first in row 3" in command.error("compare t.csv r.csv")
    row = command.scores("compare t.csv r.csv --missing drop")["p"]
    assert row["ari"] == pytest.approx(adjusted_rand_score(TRUE[:2] + TRUE[3:], PRED[:2] + PRED[3:]))
    assert row["coverage"] == 7 / 8


def test_a_blank_line_in_a_single_column_is_pointed_out(command):
    command.write({"t.csv": table({"t": TRUE}), "r.csv": ONE_COLUMN.replace("0", "\n0", 1)})
    assert "row 6 is blank" in command.error("compare t.csv r.csv")


def test_a_sample_may_lack_every_label(command):
    labels = [*PRED[:7], ""]
    command.write({"t.csv": table({"t": TRUE}), "r.csv": table({"p": labels, "q": labels})})
    assert command.scores("compare t.csv r.csv --missing drop")["q"]["coverage"] == 7 / 8


def test_na_can_be_a_label(command):
    command.write({"t.csv": table({"t": TRUE}).replace("owl", "NA"), "r.csv": ONE_COLUMN})
    assert "--na '' if NA is a label" in command.error("compare t.csv r.csv")
    assert only(command.scores("compare t.csv r.csv --na", "")) == ARI


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_option(command, encoding):
    command.write(
        {"t.csv": table({"t": TRUE}).encode(encoding), "r.csv": table({"é": PRED}).encode(encoding)}
    )
    assert "r.csv is not utf-8 text" in command.error("compare t.csv r.csv")
    assert command.scores("compare t.csv r.csv --encoding", encoding)["é"]["ari"] == ARI


def test_labels_that_hold_a_delimiter(command):
    command.write({"t.csv": table({"t": [f"pet;{name}" for name in TRUE]}), "r.csv": ONE_COLUMN})
    assert "--delimiter" in command.error("compare t.csv r.csv")
    assert only(command.scores("compare t.csv r.csv --delimiter ,")) == ARI


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        ("", "r.csv is empty"),
        ("id,run\n", "0 rows below its header"),
        (RUNS.replace("r4,2", "r4,2,9"), "3 in 'r4,2,9'"),
        (RUNS + "Total\n", "1 in 'Total'"),
        (RUNS + RUNS, "repeats its header in row 9"),
        (RUNS.replace("r4,2", 'r4,"2'), "quote left open"),
        (RUNS.replace("r4", "r1"), "ID 'r1' in rows 2 and 5"),
        (RUNS.replace("r4", ""), "no ID in row 5"),
        (RUNS.replace("\nr", "\nR"), "No ID is in every file"),
        (RUNS.replace("id", "uid"), "no column 'id'. Did you mean 'uid'?"),
        (RUNS.replace("run", "id"), "more than one column named 'id'"),
        (table({"id": IDS}), "only IDs"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(command, runs, cause):
    command.write({"t.csv": table({"id": IDS, "class": TRUE}), "r.csv": runs})
    assert cause in command.error("compare t.csv r.csv --on id")


@pytest.mark.parametrize("name", ["r.npy", "r.parquet"])
def test_a_misnamed_file_is_refused(command, name):
    command.write({"t.csv": table({"t": TRUE}), name: RUNS})
    assert f"error: {name}" in command.error("compare t.csv", name)


def test_npy_files_are_never_unpickled(command):
    np.save("t.npy", np.array(TRUE, object))
    assert "no .npy file of numbers or strings" in command.error("compare t.npy t.npy")


@pytest.mark.parametrize("dtype", ["i1", ">i4", "u8", "f2", "f8", "U1", "S1"])
def test_npy_labels(command, dtype):
    stack = np.array([PRED, [0] * 7 + [1]]).astype(dtype)
    np.save("t.npy", TRUE)
    for array, name in [(stack[0], "r"), (stack, "0"), (stack.T, "0")]:
        np.save("r.npy", array)
        assert command.scores("compare t.npy r.npy")[name]["ari"] == ARI


def test_parquet_meets_csv_by_id(command):
    gaps = [None, *PRED[1:]]
    frame = pd.DataFrame({"id": range(8), "category": pd.Categorical(PRED), "gaps": gaps}, IDS)
    frame[::-1].to_parquet("r.parquet")
    command.write({"t.csv": table({"id": range(8), "class": TRUE})})
    scores = command.scores("compare t.csv r.parquet --on id --missing drop")
    assert {name: row["coverage"] for name, row in scores.items()} == {"category": 1, "gaps": 7 / 8}
    assert scores["category"]["ari"] == ARI
    assert "'gaps' lacks 1 of its labels, the first in row 8" in command.error(
        "compare t.csv r.parquet --on id"
    )


def test_the_index_of_pandas_is_no_clustering(command):
    for index in (True, False):
        pd.Series(TRUE).to_csv("t.csv", index=index)
        pd.DataFrame({"run": PRED}).to_csv("r.csv")
        assert only(command.scores("compare t.csv r.csv")) == ARI


POINTS = {
    "x.npy": lambda name: np.save(name, X),
    "spaces.txt": lambda name: np.savetxt(name, X),
    "bare.csv": lambda name: np.savetxt(name, X, delimiter=","),
    "indexed.csv": lambda name: pd.DataFrame(X).to_csv(name),
    "counted.csv": lambda name: pd.DataFrame(X).to_csv(name, index=False),
    "german.csv": lambda name: pd.DataFrame(X, columns=["a", "b"]).to_csv(name, sep=";", decimal=","),
    "columns.parquet": lambda name: pd.DataFrame(X, columns=["a", "b"]).to_parquet(name),
    "commented.txt": lambda name: np.savetxt(name, X, header="From a test\n\nincome kids", footer="The end"),
    "titled.csv": lambda name: np.savetxt(name, X, delimiter=",", header="A long remark"),
    "packed.txt.gz": lambda name: np.savetxt(name, X, header="income kids"),
    "polars.parquet": lambda name: pl.DataFrame(X).write_parquet(name),
    "polars.csv": lambda name: pl.DataFrame(X).write_csv(name),
    "lists.parquet": lambda name: pa.parquet.write_table(pa.table({"embedding": X.tolist()}), name),
}


@pytest.mark.parametrize("name", POINTS)
def test_points_in_any_form(command, name):
    POINTS[name](name)
    command.write({"r.csv": ONE_COLUMN})
    found = only(command.scores("evaluate r.csv --points", name), "silhouette")
    assert found == pytest.approx(silhouette_score(X, PRED), abs=1e-12)


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.list_(pa.float64(), 2)])
def test_embeddings_beside_columns_in_many_batches(command, kind):
    points, labels = np.random.default_rng(0).normal(size=(70_000, 3)), np.arange(70_000) % 3
    np.save("r.npy", labels)
    cells = points[:, :2].tolist()
    pa.parquet.write_table(pa.table({"e": pa.array(cells, kind), "z": points[:, 2]}), "x.parquet", 30_000)
    line = "evaluate r.npy --points x.parquet --scores davies_bouldin"
    assert only(command.scores(line), "davies_bouldin") == pytest.approx(davies_bouldin_score(points, labels))
    cells[69_000] = [0, None]
    pa.parquet.write_table(pa.table({"z": points[:, 2], "e": pa.array(cells, kind)}), "x.parquet")
    assert "column 'e' has no finite number in row 69,001" in command.error(line)


def test_points_of_very_many_columns(command):
    np.savetxt("x.csv", wide := np.tile(X, 3000), delimiter=",")
    command.write({"r.csv": ONE_COLUMN})
    found = only(command.scores("evaluate r.csv --points x.csv"), "silhouette")
    assert found == pytest.approx(silhouette_score(wide, PRED), abs=1e-9)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("", "no finite number in row 8"),
        ("inf", "no finite number in row 8"),
        ("5 kg", "'5 kg'"),
        ("1,234", "'1,234'"),
    ],
)
def test_points_that_are_no_plain_numbers(command, cell, cause):
    command.write({"r.csv": ONE_COLUMN, "x.csv": table({"a": X[:, 0], "b": [*PRED[:7], cell]}, ";")})
    error = command.error("evaluate r.csv --points x.csv")
    assert "x.csv: column 'b'" in error and cause in error


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2", "2.0"),
        ("2.0", "2.00"),
        ("0.0", "-0.0"),
        ("2", "2.000000000000000000e+00"),
        ("é", "e\u0301"),
        ("a b", "a\xa0b"),
        ("2", "\N{FULLWIDTH DIGIT TWO}"),
        ("-1", "\N{MINUS SIGN}1"),
    ],
)
def test_a_label_in_two_spellings_needs_the_option(command, first, second):
    labels = [first, first, second, second, "7", "7", "other", "other"]
    command.write({"t.csv": table({"t": list("aaaabbcc")}), "r.csv": table({"p": labels})})
    pd.DataFrame({"p": labels}).to_parquet("r.parquet")
    for line in ["compare t.csv r.csv", "compare t.csv r.parquet", "compare r.csv t.csv"]:
        assert f"'p' has both {first!a} and {second!a}. Pass --labels number" in command.error(line)
        assert only(command.scores(line, "--labels", "number")) == 1
        expected = adjusted_rand_score(list("aaaabbcc"), labels)
        assert only(command.scores(line, "--labels", "text")) == pytest.approx(expected)


def test_two_spellings_are_found_among_many_labels(command):
    numbers = [*range(1500), *map(float, range(1500))]
    command.write({"t.csv": table({"t": [f"c{int(n)}" for n in numbers]}), "r.csv": table({"p": numbers})})
    assert "both '0' and '0.0'" in command.error("compare t.csv r.csv --header")
    assert only(command.scores("compare t.csv r.csv --header --labels number")) == 1


def test_labels_as_numbers_keep_long_integers_and_the_noise(command):
    labels = [10**20, 10**20, 10**20 + 1, 10**20 + 1, "007", "7", "-1.0", "-1"]
    command.write({"t.csv": table({"t": list("aabbccde")}), "r.csv": table({"p": labels})})
    row = command.scores("compare t.csv r.csv --labels number --noise -1")["p"]
    assert (row["ari"], row["n_clusters"], row["coverage"]) == (1, 3, 0.75)


def test_a_comment_can_be_the_header(command):
    np.savetxt("t.txt", np.unique(TRUE, return_inverse=True)[1], "%d", header="class")
    np.savetxt("r.txt", np.column_stack([PRED, PRED]), header="A sweep\nk2 k3", footer="done")
    scores = command.scores("compare t.txt r.txt")
    assert {name: row["ari"] for name, row in scores.items()} == {"k2": ARI, "k3": ARI}


def test_comments_above_a_header_and_between_appended_tables(command):
    command.write(
        {"t.csv": table({"t": TRUE}), "r.csv": "# first\n" + ONE_COLUMN.replace("0", "# more\n0", 1)}
    )
    assert command.scores("compare t.csv r.csv")["run"]["ari"] == ARI


@pytest.mark.parametrize("header", [True, False])
def test_cells_that_start_with_a_hash_are_data(command, header):
    colours = [["#ff0000", "#00ff00", "#1"][label] for label in PRED]
    command.write(
        {"t.csv": table({"t": TRUE}), "r.csv": "# colours, by hand\n" + table({"p": colours}, ",", header)}
    )
    assert only(command.scores("compare t.csv r.csv")) == ARI
    command.write({"r.csv": table({"p": ["#N/A", *PRED[1:]]}, header=header)})
    assert only(command.scores("compare t.csv r.csv --missing drop"), "coverage") == 7 / 8


def test_spaces_separate_names_from_labels(command):
    codes = np.unique(TRUE, return_inverse=True)[1]
    for name, labels in [("t.txt", codes), ("r.txt", PRED), ("words.txt", TRUE)]:
        command.write({name: table({"node": IDS, "community": labels}, " ")})
    assert only(command.scores("compare t.txt r.txt")) == ARI
    assert "--delimiter" in command.error("compare words.txt r.txt")
    assert only(command.scores("compare words.txt r.txt --on node")) == ARI
    assert only(command.scores("compare words.txt r.txt --delimiter", " ")) == ARI


@pytest.mark.parametrize("form", ["cluster {}", "{} cells", "type {} cell"])
def test_labels_may_hold_spaces(command, form):
    command.write({"t.csv": table({"t": TRUE}), "r.csv": table({"my run": map(form.format, PRED)})})
    assert command.scores("compare t.csv r.csv")["my run"]["ari"] == ARI


@pytest.mark.parametrize("delimiter", ["\t", " ", ","])
@pytest.mark.parametrize(
    "names", [IDS, range(1, 9), ["AAC", "AGT", "CCA", "CTG", "GAT", "GGC", "TAC", "TTA"]]
)
def test_r_writes_a_header_one_cell_short(command, delimiter, names):
    def write_table(path, columns):
        rows = table({"": [f'"{name}"' for name in names], **columns}, delimiter, header=False)
        command.write({path: delimiter.join(f'"{name}"' for name in columns) + "\n" + rows})

    write_table("t.txt", {"x": [f'"{label}"' for label in TRUE]})
    write_table("r.txt", {"x": PRED})
    write_table("x.txt", {"V1": X[:, 0], "V2": X[:, 1]})
    assert command.scores("compare t.txt r.txt")["x"]["ari"] == ARI
    assert command.scores("compare t.txt r.txt --header --on", "")["x"]["ari"] == ARI
    found = only(command.scores("evaluate r.txt --points x.txt"), "silhouette")
    assert found == pytest.approx(silhouette_score(X, PRED), abs=1e-12)


def test_gzip(command):
    packed = gzip.compress(table({"p": PRED}, header=False).encode())
    command.write({"t.csv": table({"t": TRUE}), "r.csv.gz": packed})
    assert command.scores("compare t.csv r.csv.gz")["r"]["ari"] == ARI
    for damaged in [packed[:-5], packed[:10] + bytes(20), ONE_COLUMN.encode()]:
        command.write({"r.csv.gz": damaged})
        assert "r.csv.gz cannot be read as gzip" in command.error("compare t.csv r.csv.gz")


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="names a pipe by its descriptor")
def test_a_pipe_is_text_and_is_read_once(command):
    reader, writer = os.pipe()
    os.write(writer, table({"t": TRUE}).encode())
    os.close(writer)
    command.write({"a.dat": table({"a": PRED}), "b": table({"b": PRED})})
    scores = command.scores(f"compare /dev/fd/{reader} a.dat b")
    os.close(reader)
    assert {name: row["ari"] for name, row in scores.items()} == {"a": ARI, "b": ARI}


def test_parquet_parts_are_read_in_the_order_of_their_numbers(command):
    Path("r").mkdir()
    command.write({"t.csv": table({"t": TRUE}), "r/_SUCCESS": "", "r/.part.8.parquet.crc": "x"})
    assert "r cannot be read as Parquet" in command.error("compare t.csv r")
    for row, label in enumerate(PRED):
        pd.DataFrame({"p": [label]}).to_parquet(f"r/part.{row + 6}.parquet")
    assert command.scores("compare t.csv r")["p"]["ari"] == ARI


def test_hive_partitions_are_a_column_and_have_no_order(command):
    command.write({"t.csv": table({"id": IDS, "t": TRUE}), "bare.csv": table({"t": TRUE})})
    labels = [["a/b", "007", "7"][label] for label in PRED]
    pd.DataFrame({"id": IDS, "p": labels}).to_parquet("r.parquet", partition_cols=["p"])
    assert command.scores("compare t.csv r.parquet --on id")["p"]["ari"] == ARI
    assert "r.parquet have no known order" in command.error("compare bare.csv r.parquet --pred p")
    pd.DataFrame({"id": IDS, "p": [None, *labels[1:]]}).to_parquet("gaps", partition_cols=["p"])
    assert command.scores("compare t.csv gaps --on id --missing drop")["p"]["coverage"] == 7 / 8


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("r.jsonl", "JSON"),
        ("r.JSON.gz", "JSON"),
        ("r.npz", "an archive"),
        ("r.xlsx", "a spreadsheet"),
        ("r.pkl", "a pickle"),
        ("r.h5ad", "in a binary format"),
    ],
)
def test_other_formats_are_refused_by_name(command, name, kind):
    command.write({"r.csv": ONE_COLUMN, name: ONE_COLUMN})
    for line in [f"compare r.csv {name}", f"evaluate r.csv --points {name}"]:
        assert f"{name} is {kind}" in (error := command.error(line))
        assert ".csv, .parquet or .npy" in error


def test_a_square_array_of_labels_is_refused(command):
    np.save("t.npy", TRUE)
    np.save("r.npy", np.tile(PRED, (8, 1)))
    assert "r.npy is square" in command.error("compare t.npy r.npy")


def test_a_sample_is_not_dropped_to_make_lengths_agree(command):
    command.write({"r.csv": ONE_COLUMN})
    np.savetxt("x.txt", np.vstack([[0.25, 0.5], X]))
    assert "x.txt has 9 rows and no header" in command.error("evaluate r.csv --points x.txt")
