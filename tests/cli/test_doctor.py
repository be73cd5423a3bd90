"""The doctor reaches every kernel, notices a wrong one, and says what to install."""

import re

import pytest

from gpumetrics._backends import gpu
from gpumetrics._backends.cuda.kernel import Kernel
from gpumetrics.cli.doctor import cases
from gpumetrics.cli.doctor import report as doctor


def verdicts(report):
    return dict(re.findall(r"^  (\w+) +(ok|SUSPECT|NOT RUN)", report, re.MULTILINE))


@pytest.fixture
def few_cases(monkeypatch):
    names = ["rand_score", "silhouette_samples", "calinski_harabasz_score", "davies_bouldin_score"]
    monkeypatch.setattr(cases, "CASES", {name: cases.CASES[name] for name in names})


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(gpu, "gpu_problem", lambda device=None: "ImportError: no CuPy")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.backends("emulated", "cuda")
def test_every_kernel_is_checked(command, backend):
    report = command.output("doctor")
    assert verdicts(report) == {kernel.name: "ok" for kernel in Kernel.declared}
    assert f"all {len(Kernel.declared)} kernels agree" in report


def test_a_kernel_that_no_call_reaches_is_not_called_ok(command, emulator, few_cases):
    report = command.output("doctor")
    assert verdicts(report)["sparse_distances"] == "NOT RUN"
    assert (
        "Emulated GPU" in report
        and "1/2 of this card's float32 rate" in report
        and "but none launched" in report
    )


def _scale_floats(arguments):
    [*_, output] = (value for value in arguments if getattr(value, "ndim", 0) and value.dtype.kind == "f")
    output *= 1.01


def _fail(arguments):
    raise RuntimeError("an illegal\nmemory access")


@pytest.mark.parametrize(("spoil", "symptom"), [(_scale_floats, "on the CPU"), (_fail, "illegal memory")])
def test_a_wrong_kernel_is_named(command, emulator, few_cases, monkeypatch, spoil, symptom):
    launch = Kernel.launch

    def spoiled(kernel, xp, blocks, threads, *arguments, **options):
        launch(kernel, xp, blocks, threads, *arguments, **options)
        if kernel.name == "radii":
            spoil(arguments)

    monkeypatch.setattr(Kernel, "launch", spoiled)
    report = command.output("doctor", status=1)
    assert (verdicts(report)["radii"], verdicts(report)["count_in_shared"]) == ("SUSPECT", "ok")
    assert re.search(f"Differs +davies_bouldin_score: .*{symptom}", report)
    assert re.search("at fault: .*radii", report)


@pytest.mark.parametrize(
    ("driver", "installed", "advice"),
    [
        (None, [], "install an NVIDIA driver"),
        ((11, 8), [], "update the NVIDIA driver"),
        ((12, 4), [], "the extra cuda12"),
        (
            (12, 4),
            ["cupy-cuda13x"],
            "pip uninstall cupy-cuda13x, then install gpumetrics with the extra cuda12",
        ),
        ((14, 0), ["cupy-cuda13x"], "'cupy-cuda13x[ctk]'"),
    ],
)
def test_without_a_gpu_it_says_why_and_what_to_install(
    command, no_gpu, monkeypatch, driver, installed, advice
):
    monkeypatch.setattr(doctor, "driver_version", lambda: driver)
    monkeypatch.setattr(doctor, "cupy_packages", lambda: installed)
    report = command.output("doctor")
    assert "not used: ImportError: no CuPy" in report and advice in report
    assert verdicts(report) == {}


@pytest.mark.parametrize("setting", ["cuda", "tpu"])
def test_a_back_end_that_cannot_be_had_is_a_failure(command, no_gpu, monkeypatch, setting):
    monkeypatch.setenv("GPUMETRICS_BACKEND", setting)
    assert f"GPUMETRICS_BACKEND={setting!r} cannot be met" in command.output("doctor", status=1)
