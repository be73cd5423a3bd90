"""NVRTC, which needs no driver, compiles every variant of every kernel for every supported card."""

import re
from pathlib import Path

import pytest
from cuda.bindings import nvrtc

import gpumetrics._backends.cuda  # noqa: F401  (its launchers declare the kernels)
from gpumetrics._backends.cuda.kernel import OPTIONS, Kernel, source

pytestmark = pytest.mark.emulated

ARCHITECTURES = (75, 80, 90, 120)
FILES = sorted(path.name for path in (Path(__file__).parents[2] / "kernels").glob("*.cu"))


def compiled(code, expressions, architecture):
    """An NVRTC program and its log. Raises with the compiler's messages if it fails or warns."""
    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"kernel.cu", 0, [], [])
    for expression in expressions:
        nvrtc.nvrtcAddNameExpression(program, expression.encode())
    # CuPy adds -ftz to every compilation.
    options = [*OPTIONS, "-ftz=true", f"-arch=sm_{architecture}", "--ptxas-options=-v"]
    [status] = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS or b"warning" in log:
        raise RuntimeError(log.rstrip(b"\0").decode())
    return program, log


def spills(code, expressions, architecture):
    """The bytes spilled by each of the kernels that spill."""
    program, log = compiled(code, expressions, architecture)
    reported = dict(
        re.findall(rb"Function properties for (\w+)\s.*?(\d+) bytes spill", bytes(log), re.DOTALL)
    )
    counts = {
        name: int(reported[nvrtc.nvrtcGetLoweredName(program, name.encode())[1]]) for name in expressions
    }
    nvrtc.nvrtcDestroyProgram(program)
    return {name: count for name, count in counts.items() if count}


def declared_in(file):
    return [kernel for kernel in Kernel.declared if kernel.file == file]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("file", FILES)
def test_every_variant_compiles_without_spills(file, architecture):
    expressions = {kernel.expression(variant) for kernel in declared_in(file) for variant in kernel.variants}
    spilled = spills(source(file), sorted(expressions), architecture)
    assert not spilled, f"bytes of spilled registers: {spilled}"


@pytest.mark.parametrize("file", FILES)
def test_every_kernel_is_declared(file):
    defined = re.findall(r"__global__\s+void\s+(?:__launch_bounds__\([^{]*?\)\s+)?(\w+)\(", source(file))
    assert len(defined) == len(re.findall(r"^[^/\n]*__global__", source(file), re.MULTILINE))
    assert sorted(defined) == sorted(kernel.name for kernel in declared_in(file))


def test_every_declared_file_exists():
    assert sorted({kernel.file for kernel in Kernel.declared}) == FILES


def test_a_spill_is_noticed():
    code = """
    __global__ void __launch_bounds__(1024, 2) crowded(volatile float* x) {
      float held[64];
      #pragma unroll
      for (int i = 0; i < 64; ++i) held[i] = x[i];
      #pragma unroll
      for (int i = 0; i < 64; ++i) x[i] = held[63 - i];
    }"""
    assert spills(code, ["crowded"], 90)["crowded"] > 0


def test_a_compile_error_is_noticed():
    with pytest.raises(RuntimeError, match="undeclared_name"):
        compiled("__global__ void broken() { undeclared_name(); }", ["broken"], 90)
