"""Models, the wrappers that add a loss to them, and the encoder under them."""
