from datetime import date

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def customers():
    """Makes an export with three planted segments, skewed money, a whale, a refund, gaps and an idle category."""

    def make(n=600, seed=0, today=date(2025, 6, 30)):
        rng = np.random.default_rng(seed)
        planted = rng.choice(3, n, p=[0.5, 0.3, 0.2])

        def about(*typical, spread=0.35):
            return np.take(typical, planted) * rng.lognormal(0, spread, n)

        spend = about(40, 500, 5000, spread=0.5).round(2)
        spend[:2] = 900_000, -30
        frame = {
            "customer_id": [f"C{seed}-{at:05}" for at in range(n)],
            "spend": spend,
            "age": np.where(rng.random(n) < 0.1, np.nan, about(25, 60, 42, spread=0.12).round()),
            "orders": about(2, 6, 30).round().astype(int),
            "last_order": np.datetime64(today) - about(40, 200, 5, spread=0.5).astype(int),
            "channel": np.take(["app", "store", "web"], np.where(rng.random(n) < 0.8, planted, rng.choice(3, n))),
            "region": rng.choice(list("ABCDEFGH"), n),
            "planted": planted,
        }
        return pl.DataFrame(frame, nan_to_null=True)

    return make
