"""NVRTC, which needs no driver, compiles every kernel for every supported card."""

import inspect
import re
from pathlib import Path

import cupy.cuda.compiler
import pytest
from cuda.bindings import nvrtc

import gpumetrics._backends.cuda  # noqa: F401  (its launchers declare the kernels)
from gpumetrics._backends.cuda.kernel import OPTIONS, Kernel, source

pytestmark = pytest.mark.emulated

ARCHITECTURES = (75, 80, 86, 89, 90, 120)
CUPY_OPTIONS = ("-ftz=true", "--device-as-default-execution-space")  # It adds these to every compilation.
USUAL = {"float", "double", "u32", "u64", "SQUARED", "TENSOR", "RAGGED_TENSOR"}
FILES = sorted(path.name for path in (Path(__file__).parents[2] / "kernels").glob("*.cu"))


def compiled(code, expressions, architecture):
    """An NVRTC program and its log. Raises with the compiler's messages if it fails or warns."""
    _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"kernel.cu", 0, [], [])
    for expression in expressions:
        nvrtc.nvrtcAddNameExpression(program, expression.encode())
    options = [*OPTIONS, *CUPY_OPTIONS, f"-arch=sm_{architecture}", "--ptxas-options=-v"]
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
def test_every_variant_compiles_without_spills(request, file, architecture):
    """The usual variants go to every card. To save time, each of the others goes to two, in turn."""
    turn, expressions = ARCHITECTURES.index(architecture) % 3, []
    for kernel in declared_in(file):
        for index, variant in enumerate(kernel.variants):
            if index % 3 == turn or set(variant) <= USUAL or request.config.getoption("every_variant"):
                expressions.append(kernel.expression(variant))
    spilled = spills(source(file), expressions, architecture)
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


def test_cupy_still_adds_those_options():
    text = inspect.getsource(cupy.cuda.compiler)
    assert all(f"options += ('{option}',)" in text for option in CUPY_OPTIONS)


def float64_in_inner_loops(code, expression):
    """The float64 instructions of the loops that hold no other loop, from the PTX."""
    program, _ = compiled(code, [expression], 75)
    text = bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetPTX(program, text)
    lines = text.decode().splitlines()
    labels = {line[:-1]: number for number, line in enumerate(lines) if line.endswith(":")}
    jumps = ((re.search(r"bra\S*\s+(\S+);", line), number) for number, line in enumerate(lines))
    loops = [(labels[jump[1]], end) for jump, end in jumps if jump and labels[jump[1]] < end]
    inner = [a for a in loops if not any(a != b and a[0] <= b[0] and b[1] <= a[1] for b in loops)]
    assert inner
    return [line for start, end in inner for line in lines[start:end] if ".f64" in line and "mov" not in line]


@pytest.mark.parametrize(
    ("expression", "has_float64"),
    [
        ("tile_sums<float, SQUARED>", False),
        ("tile_weighted_sums<float, MINKOWSKI>", False),
        ("tile_least<float, SQUARED>", False),
        ("tile_inverse_powers<float, MANHATTAN>", False),
        ("tile_least<double, SQUARED>", True),
    ],
)
def test_float32_tiles_do_no_float64_work_for_each_pair(expression, has_float64):
    assert bool(float64_in_inner_loops(source("tiles.cu"), expression)) == has_float64
