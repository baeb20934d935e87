"""From a shop's order lines to segments of its customers, and on to the same customers a month later.

It first makes up two files of lines in the working folder. docs/tutorial.md uses them too.
"""

import numpy as np
import polars as pl

import centroidal as ct


def write_lines(n_customers=400):
    """Write lines_2025.csv, and lines_january.csv, which goes on for another month. Both are made up."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, n_customers, p=[0.5, 0.35, 0.15])  # lapsed, regular and wholesale
    buyer = np.repeat(np.arange(n_customers), 1 + rng.poisson(np.take([2, 10, 20], kind)))
    day = (rng.random(len(buyer)) * np.take([150, 396, 396], kind[buyer])).astype(int)
    # In January, some lapsed customers come back, and some regulars order for the first time.
    keen = np.repeat([*np.flatnonzero(kind == 0)[:15], *np.flatnonzero(kind == 1)[:10]], 5)
    is_kept = ~np.isin(buyer, keen[kind[keen] == 1])
    buyer, day = np.r_[buyer[is_kept], keen], np.r_[day[is_kept], rng.integers(365, 396, len(keen))]
    buyer, day = buyer[day.argsort(kind="stable")], np.sort(day)
    is_return, is_guest = rng.random((2, len(buyer))) < [[0.02], [0.05]]
    order = np.repeat(np.arange(len(buyer)), rng.integers(1, 6, len(buyer)))
    own, n = kind[buyer[order]], len(order)
    category = np.where(rng.random(n) < 0.6, own, rng.integers(3, size=n))
    lines = pl.DataFrame(
        {
            "InvoiceNo": 500_000 + order,
            "InvoiceDate": np.datetime64("2025-01-01") + day[order],
            "CustomerID": pl.Series(12_000 + buyer[order]).set(pl.Series(is_guest[order]), None),
            "Category": np.take(["Toys", "Kitchen", "Garden"], category),
            "Quantity": (1 + rng.poisson(np.take([1, 2, 20], own))) * np.where(is_return[order], -1, 1),
            "UnitPrice": rng.lognormal(1.5, 0.5, n).round(2),
        }
    )
    lines.filter(day[order] < 365).write_csv("lines_2025.csv")
    lines.write_csv("lines_january.csv")


if __name__ == "__main__":
    write_lines()
    found = ct.segment("lines_2025.csv", per="CustomerID")
    print(*found.summary["warnings"], found.centers, sep="\n")
    january = found.assign("lines_january.csv")
    print(january.customers.hstack(january.to_frame()))
