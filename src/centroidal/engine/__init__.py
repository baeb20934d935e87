"""Seeding, the Lloyd driver and its steps, and the search for better optima."""
