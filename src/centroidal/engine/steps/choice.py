import numpy as np

from centroidal.engine.lens import Lens
from centroidal.engine.steps.plain import PlainStep
from centroidal.rows.dense import DenseRows


def choose_step(rows: DenseRows, centers: np.ndarray, algorithm: str, passes: int) -> PlainStep:
    return PlainStep(Lens.plain(rows.values, len(centers), rows.values), rows.n_threads)
