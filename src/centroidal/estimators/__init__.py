"""Thin scikit-learn classes over the engine, and saving and loading."""
