"""How a later table differs from the one that was fitted."""
