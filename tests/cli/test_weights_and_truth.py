"""--weights, --ignore, --noise-true and --missing outside give what the library gives."""

import numpy as np
import pytest

import gpumetrics as gm

TRUE, PRED, WEIGHTS, X = [0, 0, 1, 1, -1, -1], [5, 5, 5, 6, -1, 6], [2, 1, 3, 1, 0, 4], [0, 1, 2.5, 7, 20, 9]


def csv(**columns):
    return (
        "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]) + "\n"
    )


def first_row(table):
    return pytest.approx({column: table[column][0] for column in table.columns})


@pytest.mark.parametrize("holders", ["t", "r", "x", "trx"])
def test_weights_in_any_file_are_neither_labels_nor_coordinates(command, holders):
    for step, (name, columns) in zip(
        (1, -1, 1), {"t": {"kind": TRUE}, "r": {"run": PRED}, "x": {"x": X}}.items(), strict=True
    ):
        columns = {"id": [*"abcdef"], **columns} | ({"n": WEIGHTS} if name in holders else {})
        command.write({f"{name}.csv": csv(**{key: values[::step] for key, values in columns.items()})})
    found = command.scores("evaluate r.csv --truth t.csv --points x.csv --on id --weights n")
    assert found == {"run": first_row(gm.evaluate([PRED], np.c_[X], TRUE, sample_weight=WEIGHTS))}


@pytest.mark.parametrize(
    ("cell", "message"), [(-1, "row 6"), ("", "row 6"), ("many", "plain numbers"), (5, "differs")]
)
def test_bad_weights(command, cell, message):
    command.write({"t.csv": csv(kind=TRUE, n=WEIGHTS), "r.csv": csv(run=PRED, n=[*WEIGHTS[:5], cell])})
    assert message in command.error("compare t.csv r.csv --weights n")
    assert "no column 'mass'" in command.error("compare t.csv r.csv --true kind --pred run --weights mass")


def test_a_point_beside_decimal_commas_is_in_doubt(command):
    command.write({"t.csv": "kind;n\na;1,5\na;1.200\nb;2\n", "r.csv": csv(run=[1, 2, 2])})
    assert "1.200 may group thousands" in command.error("compare t.csv r.csv --weights n")


def test_noise_and_a_background_in_the_truth(command):
    command.write({"t.csv": csv(kind=np.array(TRUE, float)), "r.csv": csv(run=PRED)})
    assert "--no-noise-true" in command.error("compare t.csv r.csv --noise -1")
    assert "contradicts" in command.error("compare t.csv r.csv --noise-true -1 --no-noise-true")
    for flags, options in [
        ("--noise-true -1", {"noise_true": -1}),
        ("--no-noise-true", {"noise_true": None}),
        ("--ignore -1", {"ignore": -1}),
    ]:
        found = command.scores(f"compare t.csv r.csv --noise -1 {flags}")["run"]
        assert found == first_row(gm.evaluate([PRED], None, TRUE, noise=-1, **options))


def test_rows_that_the_truth_lacks_are_outside(command):
    command.write({"t.csv": csv(id=[*"dcbaz"], kind=[1, 1, 0, 0, 1]), "r.csv": csv(id=[*"abcdef"], run=PRED)})
    found = command.scores("compare t.csv r.csv --on id --missing outside")["run"]
    assert found.pop("coverage") == pytest.approx(4 / 7)
    expected = gm.compare([0, 0, 1, 1, None, None], PRED, "outside")
    assert found == pytest.approx(expected.scores() | {"n_clusters": 2})


def test_unmatched_rows_lower_the_coverage_by_weight_unless_ignored(command):
    truth = csv(id=[*"abcdyz"], kind=[0, 1, 1, 2, 0, 2], n=[9, 1, 2, 3, 50, 4])
    command.write({"t.csv": truth, "r.csv": csv(id=[*"abcde"], run=PRED[:5])})
    found = command.scores("compare t.csv r.csv --on id --weights n --ignore 0")["run"]
    assert found["coverage"] == pytest.approx(6 / (6 + 4 + 1))


def test_changes_have_totals(command):
    command.write({"t.csv": csv(kind=TRUE), "r.csv": csv(run=PRED)})
    found = command.scores("compare t.csv r.csv --changes 1")["run"]
    assert (len(found["splits"]), found["n_splits"], found["splits_strays"]) == (1, 2, 2)


def test_dbcv_inertia_and_the_forms_of_dunn(command):
    command.write({"r.csv": csv(run=PRED), "x.csv": csv(x=X)})
    line, scores = "evaluate r.csv --points x.csv --scores dbcv,inertia,dunn", ["dbcv", "inertia", "dunn"]
    expected = gm.evaluate(
        [PRED], np.c_[X], None, scores, noise=-1, separation="average", diameter="max_radius"
    )
    found = command.scores(
        f"{line} --noise -1 --separation average --diameter max_radius --plot s.png --min-coverage 0.5"
    )
    assert found["run"] == first_row(expected)
    assert "--noise -1" in command.output(line) + command.notes
    assert "single, average, centroid" in command.error(f"{line} --separation ward")
