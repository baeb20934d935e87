"""Group support tickets by topic, and route new ones.

It first makes up tickets.csv in the working folder. docs/documents.md uses it too.
"""

import numpy as np
import polars as pl

import centroidal as ct

TEAMS = {
    "billing": "invoice refund payment card charged twice receipt subscription price bill",
    "delivery": "parcel courier late tracking address damaged box driver shipping lost",
    "accounts": "password login reset locked email code account username verify browser",
}
FILLER = "please help today again still problem thanks week urgent order the my is and"


def write_tickets() -> None:
    rng = np.random.default_rng(0)
    teams = rng.choice(list(TEAMS), 300).tolist()
    words = [[*rng.choice(TEAMS[team].split(), 5), *rng.choice(FILLER.split(), 6)] for team in teams]
    pl.DataFrame({"team": teams, "message": [" ".join(rng.permutation(own)) for own in words]}).write_csv("tickets.csv")


if __name__ == "__main__":
    write_tickets()
    found = ct.topics("tickets.csv", text="message")
    print(found.summary["verdict"]["headline"])
    for size, terms in zip(found.summary["sizes"], found.terms, strict=True):
        print(f"  {size:4} tickets: {', '.join(terms[:5])}")
    found.report("tickets.html")
    print("New tickets go to", found.predict(["The courier lost my parcel.", "I cannot reset my password."]))
