"""Long calls show a bar when they should, and stop on Ctrl-C."""

import re
import signal
import sys

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._backends import progress
from gpumetrics._backends.label_loops import LabelLoops
from gpumetrics._geometry import costs
from gpumetrics._plans import traced
from tests.backends.test_thread_pool import helpers_leave

# Random labels, which no bound helps with.
RANDOM = np.random.default_rng(0)
X, LABELS = RANDOM.normal(size=(3000, 32)).astype(np.float32), RANDOM.integers(2, size=(3, 3000))

CALLS = {
    "silhouette": lambda **options: gm.silhouette_score(X, LABELS[0], **options),
    "dunn": lambda **options: gm.dunn_score(X, LABELS[0], **options),
    "dbcv": lambda **options: gm.dbcv_score(X, LABELS[0], **options),
    "evaluate": lambda **options: gm.evaluate(LABELS, X, **options)["silhouette"].tolist(),
    "ari": lambda **options: gm.adjusted_rand_score(*LABELS[:2], **options),
    "v_measure": lambda **options: gm.v_measure_score(*LABELS[:2], **options),
    "entropy": lambda **options: gm.entropy(LABELS[0], **options),
    "compare": lambda **options: gm.compare(np.arange(3000), np.arange(3000) // 2, **options).scores(),
}

pytestmark = [
    pytest.mark.large,
    pytest.mark.usefixtures("backend"),
    pytest.mark.parametrize("call", CALLS.values(), ids=CALLS),
]


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    """So that small calls take many rounds, as long ones do."""
    monkeypatch.setattr(costs, "ROUND_SECONDS", 1e-6)
    monkeypatch.setattr(LabelLoops, "samples_per_step", 100)
    with traced(dunn="search"):  # A fast card would take all pairs in one step.
        yield


def percentages(capsys):
    printed = capsys.readouterr()
    assert printed.out == ""
    return [int(number) for number in re.findall(r"gpumetrics +(\d+)%", printed.err)]


def test_a_bar_runs_to_the_end_and_changes_no_result(call, capsys):
    result = call(progress=True)
    shown = percentages(capsys)
    assert shown[0] < 50 and shown[-1] == 100 and shown == sorted(shown)
    assert result == call(progress=False)


@pytest.mark.parametrize(
    ("option", "is_terminal", "delay", "is_shown"),
    [(None, True, 0, True), (None, False, 0, False), (None, True, 3600, False), (False, True, 0, False)],
)
def test_a_bar_appears_unasked_only_on_a_terminal_and_after_the_delay(
    call, option, is_terminal, delay, is_shown, capsys, monkeypatch
):
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    call(progress=option)
    assert bool(percentages(capsys)) == is_shown


def test_ctrl_c_stops_a_call_part_way_and_leaves_nothing_behind(call, capsys, monkeypatch):
    expected = call()
    draw, shares = progress.Progress._draw, []

    def interrupt_the_third_update(self, share):
        draw(self, share)
        shares.append(share)
        if len(shares) == 3:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(progress.Progress, "_draw", interrupt_the_third_update)
    # A process started in the background inherits an order to ignore the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(progress=True)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(shares) == 3
    assert percentages(capsys)[-1] < 50
    assert helpers_leave()
    assert call() == expected
