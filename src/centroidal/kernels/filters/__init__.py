"""Filters: each scores a tile of rows against some centres, with a lower bound on every squared distance."""
