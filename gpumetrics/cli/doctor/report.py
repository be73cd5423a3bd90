"""`gpumetrics doctor`: what is installed, whether the GPU is used, and whether its kernels are right."""

import ctypes
import os
import platform
from importlib import metadata

from ..._backends import gpu, select_backend
from ..._backends.dispatch import float64_on_the_card

_PACKAGES = ("gpumetrics", "numpy", "scipy", "numba", "pyarrow", "matplotlib")
_EXTRAS = {12: "cuda12", 13: "cuda13"}
_MOST_PROBLEMS = 10


def examine() -> bool:
    """Print the report. Having no GPU is no failure, unless GPUMETRICS_BACKEND demands one."""
    setting = os.environ.get("GPUMETRICS_BACKEND") or "auto"
    driver, problem = driver_version(), gpu.gpu_problem()
    _line("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    _line("Packages", ", ".join(f"{name} {_version(name)}" for name in _PACKAGES))
    _line("CuPy", ", ".join(f"{name} {_version(name)}" for name in cupy_packages()) or "not installed")
    _line("Driver", f"for CUDA {driver[0]}.{driver[1]}" if driver else "no NVIDIA driver found")
    with select_backend("cpu") as cpu:
        _line("CPU", f"{cpu.threads} threads")
    if problem:
        _line("GPU", f"not used: {problem}")
        _line("To use one", _advice(driver, cupy_packages()))
    else:
        _line("GPU", _device())
        _line("Float64", _float64())
    _line("Back end", _choice(setting, has_gpu=not problem))
    if problem:
        _line("Kernels", "not checked without a GPU")
        return setting in ("auto", "cpu")
    return _check_kernels() and setting in ("auto", "cpu", "cuda")


def driver_version() -> tuple[int, int] | None:
    """Return the newest CUDA that the driver runs.

    It is asked directly, since CuPy may be what is missing.
    """
    try:
        driver = gpu.load_driver()
    except OSError:
        return None
    version = ctypes.c_int()
    has_failed = driver.cuDriverGetVersion(ctypes.byref(version))
    return None if has_failed or not version.value else (version.value // 1000, version.value % 1000 // 10)


def cupy_packages() -> list[str]:
    names = {(package.name or "").replace("_", "-") for package in metadata.distributions()}
    return sorted(name for name in names if name == "cupy" or name.startswith("cupy-cuda"))


def _line(title: str, text: str) -> None:
    print(f"{title:12}{text}", flush=True)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _advice(driver: tuple[int, int] | None, cupys: list[str]) -> str:
    if driver is None:
        return "install an NVIDIA driver (in a container, pass --gpus all), then run this again"
    if driver[0] < min(_EXTRAS):
        return f"update the NVIDIA driver to one for CUDA {min(_EXTRAS)} or later"
    major = min(driver[0], max(_EXTRAS))
    install = f"install gpumetrics with the extra {_EXTRAS[major]}, or: pip install 'cupy-cuda{major}x[ctk]'"
    if others := [name for name in cupys if name != f"cupy-cuda{major}x"]:
        install = f"pip uninstall {' '.join(others)}, then {install}"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return f"check CUDA_VISIBLE_DEVICES={visible!r}; if that names a GPU, {install}"
    return install


def _device() -> str:
    cuda = gpu.require_cupy().cuda
    device = cuda.Device()
    name = cuda.runtime.getDeviceProperties(device.id)["name"].decode()
    free, total = (size / 2**30 for size in device.mem_info)
    return (
        f"{name}, sm_{device.compute_capability}, {free:.1f} of {total:.1f} GiB free "
        f"(device {device.id} of {cuda.runtime.getDeviceCount()})"
    )


def _float64() -> str:
    slowdown, cores = float64_on_the_card()
    advice = ". Pass float32 where its accuracy will do" if slowdown > 4 else ""
    return f"1/{slowdown} of this card's float32 rate, or by our cost model {cores:,.0f} CPU threads{advice}"


def _choice(setting: str, has_gpu: bool) -> str:
    if setting == "auto":
        return (
            "auto: the GPU for device arrays, and for host arrays where it is predicted to be faster"
            if has_gpu
            else "auto: the CPU"
        )
    if setting == "cpu" or (setting == "cuda" and has_gpu):
        return f"always {setting}, as GPUMETRICS_BACKEND says"
    return f"none: GPUMETRICS_BACKEND={setting!r} cannot be met. Unset it, or set it to auto or cpu."


def _check_kernels() -> bool:
    from tqdm import tqdm

    from .cases import CASES
    from .kernels import check_case, tally_by_kernel

    _line("Kernels", f"{len(CASES)} small calls on the GPU and on the CPU; the first run compiles for both")
    outcomes = [check_case(*case) for case in tqdm(CASES.items(), leave=False, disable=None)]
    tallies = tally_by_kernel(outcomes)
    width = max(map(len, tallies))
    for kernel, (right, calls) in tallies.items():
        verdict = "NOT RUN" if not calls else "ok" if right == calls else "SUSPECT"
        print(f"  {kernel:{width}}  {verdict:7}  {right} of {calls} calls agree")
    failed = [outcome for outcome in outcomes if outcome.problem]
    for outcome in failed[:_MOST_PROBLEMS]:
        _line("Differs", f"{outcome.case}: {outcome.problem}")
    if failed:
        # A wrong kernel spoils the calls of those that run beside it, but fewer of theirs than of its own.
        shares = {kernel: right / calls for kernel, (right, calls) in tallies.items() if right < calls}
        likely = ", ".join(kernel for kernel, share in shares.items() if share == min(shares.values()))
        _line(
            "Result", f"{len(failed)} calls differ. Most likely at fault: {likely or 'CuPy or the driver'}."
        )
        _line("", "Set GPUMETRICS_BACKEND=cpu, and report this output as a bug.")
    elif missed := [kernel for kernel, tally in tallies.items() if not tally.calls]:
        _line("Result", f"every call agrees with the CPU, but none launched {', '.join(missed)}")
    else:
        _line("Result", f"all {len(tallies)} kernels agree with the CPU")
    return not failed
