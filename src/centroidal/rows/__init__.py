"""Where rows live, and the few requests that the engine makes of them."""
