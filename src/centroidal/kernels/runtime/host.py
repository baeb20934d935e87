"""The shape of a register tile on this processor."""

import os

from llvmlite import binding


def _vector_bits() -> int:
    if override := os.environ.get("CENTROIDAL_VECTOR_BITS"):
        if override not in ("128", "256", "512"):
            raise ValueError(f"CENTROIDAL_VECTOR_BITS is {override!r}; set it to 128, 256 or 512, or unset it.")
        return int(override)
    features = binding.get_host_cpu_features()
    return 512 if features.get("avx512f") else 256 if features.get("avx") else 128


VECTOR_BITS = _vector_bits()

# A tile is TILE rows, one to a lane, against UNROLL centres. Its accumulators take 12 of x86's 16 registers,
# or 24 of Arm's 32.
_REGISTERS_PER_VECTOR = 4 if VECTOR_BITS == 128 and binding.get_process_triple().startswith(("aarch64", "arm64")) else 2
TILE = _REGISTERS_PER_VECTOR * VECTOR_BITS // 32
UNROLL = 6
ALL_LANES = (1 << TILE) - 1  # a bit for each
