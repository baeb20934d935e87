"""Segment a shop's customers, and apply the segments to next month's file.

It first makes up two messy exports, march.csv and april.csv, in the working folder. The manual uses them too.
"""

from datetime import date, timedelta
from pathlib import Path

import numpy as np

import centroidal as ct

# Share of the customers, yearly spend, orders, days since the last one, and usual channel.
KINDS = [(0.45, 180, 5, 60, "web"), (0.25, 900, 30, 8, "app"), (0.2, 60, 1.5, 280, "web"), (0.1, 4000, 6, 40, "store")]


def write_export(path: str, day: date, n_customers: int, channels: list[str]) -> None:
    """A table as a European office saves it: a title, semicolons, euros, stray spellings, gaps and a total."""
    rng = np.random.default_rng(day.month)
    lines = [f"Customer export of {day:%d %B %Y}", "", "customer_id;region;channel;spend;orders;last_order"]
    total = 0.0
    for number in range(n_customers):
        _, spend, orders, days, channel = KINDS[rng.choice(len(KINDS), p=[kind[0] for kind in KINDS])]
        spend, orders, days = np.array([spend, orders, days]) * rng.lognormal(0, 0.25, 3)
        total += round(spend, 2)
        channel = channel if rng.random() < 0.9 else rng.choice(channels)
        cells = [
            f"C{number:05}",
            rng.choice(["North", "South", "East", "West"]),
            channel if rng.random() < 0.95 else f"{channel.title()} ",
            euros(spend),
            f"{orders:.0f}" if rng.random() < 0.98 else "n/a",
            f"{day - timedelta(int(days)):%d.%m.%Y}",
        ]
        lines.append(";".join(cells))
    lines.append(f"Total;;;{euros(total)};;")
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")


def euros(amount: float) -> str:
    return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))


def write_exports() -> None:
    write_export("march.csv", date(2026, 3, 31), 1200, ["web", "app", "store"])
    write_export("april.csv", date(2026, 4, 30), 1250, ["web", "app", "store", "phone"])


if __name__ == "__main__":
    write_exports()
    march = ct.segment("march.csv", describe=["region"])
    print(march.summary["explanation"]["verdict"]["headline"])
    for cluster in march.summary["explanation"]["clusters"]:
        print(f"  {cluster['size']:4} customers: {cluster['name']}")
    march.report("customers.html")

    april = march.assign("april.csv")
    print(f"April: {april.summary['sizes']} in the same segments. The report is customers.html.")
