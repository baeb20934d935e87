"""The n nearest centres of each row, in order. Lower bounds pick the candidates, and the exact distance ranks them."""
