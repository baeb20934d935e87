"""Tables with known groups, for the tests of explanations and reports."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from centroidal.explain import Clustering


def clustering(columns, labels, describing=(), **more):
    """Standardised numbers and 0/1 categories stand in for the preparation."""
    columns = {name: pl.Series(values, nan_to_null=True) for name, values in columns.items()}
    coordinates, sources = [], []
    for name, column in columns.items():
        if name in describing:
            continue
        if column.dtype == pl.String:
            found = [(column == level).fill_null(False).to_numpy() * 1.0 for level in column.drop_nulls().unique()]
        else:
            values = column.to_physical().cast(pl.Float64).to_numpy()
            found = [np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))]
        coordinates += found
        sources += [name] * len(found)
    labels = np.asarray(labels)
    return Clustering(columns, np.column_stack(coordinates), sources, labels, max(1, int(labels.max()) + 1), **more)


def customers(n=900, seed=0):
    """Big recent spenders in the app, middling ones on the web, and lapsed small ones in the store."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    days = (np.array([10, 90, 400])[group] * rng.lognormal(0, 0.4, n)).round()
    columns = {
        "spend": (np.array([2000, 300, 40])[group] * rng.lognormal(0, 0.6, n)).round(2),
        "last_order": [date(2026, 3, 31) - timedelta(day) for day in days],
        "channel": np.array(["app", "web", "store"])[np.where(rng.random(n) < 0.8, group, rng.choice(3, n))],
        "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 80, n)),
        "region": rng.choice(["north", "south"], n),
    }
    return columns, group


def chosen(k, runners_up=(), **more):
    """The part of `choose_k`'s summary that a verdict reads."""
    usual = {"grade": "separate" if k > 1 else "cloud", "groups": k, "parted": k, "is_close": False, "levels": []}
    return {"k": k, "runners_up": list(runners_up)} | usual | more
