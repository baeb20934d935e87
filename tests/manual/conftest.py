import gzip
import runpy
import shutil
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import tifffile
from manual.pages import ROOT
from PIL import Image


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A folder of small files, under the names that the manual's examples take for granted."""
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    with chdir(folder):
        shutil.copy(files("centroidal.cli") / "data" / "penguins.csv", ".")
        runpy.run_path(ROOT / "examples/customers.py")["write_exports"]()
        runpy.run_path(ROOT / "examples/orders.py")["write_lines"]()
        runpy.run_path(ROOT / "examples/documents.py")["write_tickets"]()
        customers = pl.DataFrame(
            {
                "spend": rng.lognormal(5, 1, 300).round(2),
                "households": rng.integers(1, 5, 300),
                "plan": rng.integers(1, 4, 300),
                "region": rng.choice(["North", "South"], 300),
            }
        )
        customers.write_csv("customers.csv")
        customers.write_csv("export.csv", separator=";", decimal_comma=True)
        Path("events.csv.gz").write_bytes(gzip.compress(customers.write_csv().encode()))
        np.save("features.npy", rng.normal(size=(600, 4)))
        texts = pl.read_csv("tickets.csv")["message"]
        embeddings = np.random.default_rng(1).normal(size=(600, 32)).astype(np.float32)
        docs = {"id": np.arange(600), "text": texts.sample(600, with_replacement=True, seed=0), "embedding": embeddings}
        pl.DataFrame(docs).write_parquet("docs.parquet")

        Path("photos").mkdir()
        for name in ["photo", *(f"photos/{number}" for number in range(8))]:
            Image.fromarray(rng.integers(256, size=(24, 24, 3), dtype=np.uint8)).save(f"{name}.jpg")
        tifffile.imwrite("scene.tif", rng.random((5, 24, 24)), photometric="minisblack")
    return folder
