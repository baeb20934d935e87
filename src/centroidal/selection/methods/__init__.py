"""Choosing a method: the clusterings that `auto` tries, and the contest between them."""
