"""The clustering methods, as the workflows see them."""
