"""What kernels are built on: the compiler, its cache, SIMD vectors and threads."""
