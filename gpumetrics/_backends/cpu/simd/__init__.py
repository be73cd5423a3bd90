"""All that touches the internals of Numba or LLVM: compiling, caching, and a SIMD vector type."""
