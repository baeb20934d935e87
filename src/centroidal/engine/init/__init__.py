"""Initialisation: seeding, coresets, and the local search for better starting centroids."""
