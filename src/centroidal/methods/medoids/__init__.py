"""K-medoids: swaps of one medoid at a time, and the search built on them."""
