"""scikit-image's photographs in 16 and 256 colours, from pixels in memory to a palette and each pixel's entry.

Nobody dithers. The error is the mean squared difference in each channel, with the palette rounded to 8 bits.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image, features

from benchmarks import report
from benchmarks.libraries import OURS, PILLOW, SKLEARN, adapter
from benchmarks.measure import Record, best_run
from benchmarks.run import Run

PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry", "hubble_deep_field")
CASES = tuple(f"{photo}-{k}" for photo in PHOTOS for k in (16, 256))
METHODS = ["mediancut", "maxcoverage", "fastoctree", *(["libimagequant"] if features.check("libimagequant") else [])]


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, reduce)
        run.measure(case, SKLEARN, reduce)
        for method in METHODS:
            run.measure(case, f"{PILLOW} {method}", reduce, method=method)
    rows = [
        [case, report.label(entry, record), f"{record['seconds']:.4g}", f"{record['error']:.2f}"]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Picture and colours", "Library", "Seconds", "Squared error"], rows)
    for method in METHODS:
        errors = run.ratios(OURS, f"{PILLOW} {method}", "error")
        report.target_on_each(f"Error over that of Pillow's {method}", errors, CASES, "below", 1)
    report.target_on_each("Speed-up over scikit-learn", run.ratios(SKLEARN, OURS), CASES, "at least", 10)


def reduce(library: str, case: str, variant: int, method: str = "") -> Record:
    from skimage import data

    photo, colors = case.rsplit("-", 1)
    pixels, k = getattr(data, photo)(), int(colors)
    record, (palette, entries) = best_run(_work(library, pixels, k, variant, method), compiles=library == OURS)
    reduced = np.rint(np.asarray(palette, np.float64))[np.reshape(entries, pixels.shape[:2]), :3]
    return record | {"error": float(np.square(reduced - pixels).mean())}


def _work(library: str, pixels: np.ndarray, k: int, seed: int, method: str) -> Callable[[], tuple]:
    if library == OURS:
        from centroidal.images import quantize

        return lambda: ((result := quantize(pixels, k, random_state=seed)).palette, result.indices)
    if library == SKLEARN:
        rows, fit = pixels.reshape(-1, 3).astype(np.float32), adapter(SKLEARN).fit
        return lambda: fit(rows, k, random_state=seed)[:2]
    image, chosen = Image.fromarray(pixels), Image.Quantize[method.upper()]
    return lambda: (np.reshape((result := image.quantize(k, chosen)).getpalette(), (-1, 3)), np.asarray(result))
