"""The shape of a register tile on this processor, and its instruction for products of bytes."""

import os

import numba
from llvmlite import binding
from numpy._core._multiarray_umath import __cpu_features__


def _features() -> frozenset[str]:
    """The processor's instruction sets, less those that Numba's settings switch off."""
    listed = numba.config.CPU_FEATURES
    if listed is None:
        listed = binding.get_host_cpu_features().flatten()
    names = (item[1:] for item in listed.split(",") if item.startswith("+"))
    return frozenset(name for name in names if numba.config.ENABLE_AVX or not name.startswith("avx"))


FEATURES = _features()


def _vector_bits() -> int:
    if override := os.environ.get("CENTROIDAL_VECTOR_BITS"):
        if override not in ("128", "256", "512"):
            raise ValueError(f"CENTROIDAL_VECTOR_BITS is {override!r}; set it to 128, 256 or 512, or unset it.")
        return int(override)
    return 512 if "avx512f" in FEATURES else 256 if "avx" in FEATURES else 128


VECTOR_BITS = _vector_bits()


def _byte_path() -> str:
    offered = {
        "vnni": "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and VECTOR_BITS < 512),
        "sdot": __cpu_features__.get("ASIMDDP") and VECTOR_BITS == 128,  # LLVM does not report this one
        "avx2": {128: "ssse3", 256: "avx2", 512: "avx512bw"}[VECTOR_BITS] in FEATURES,  # or its like at this width
        "portable": True,
    }
    usable = [name for name, is_offered in offered.items() if is_offered]
    name = os.environ.get("CENTROIDAL_BYTE_PATH") or usable[0]
    if name not in usable:
        raise ValueError(f"CENTROIDAL_BYTE_PATH is {name!r}; on this processor set it to one of {usable}, or unset it.")
    return name


BYTE_PATH = _byte_path()

# A tile is TILE rows, one to a lane, against UNROLL centres. Its accumulators take 12 of x86's 16 registers,
# or 24 of Arm's 32.
_REGISTERS_PER_VECTOR = 4 if VECTOR_BITS == 128 and binding.get_process_triple().startswith(("aarch64", "arm64")) else 2
LANES = VECTOR_BITS // 32  # words in a register
TILE = _REGISTERS_PER_VECTOR * LANES
UNROLL = 6
ALL_LANES = (1 << TILE) - 1  # a bit for each
