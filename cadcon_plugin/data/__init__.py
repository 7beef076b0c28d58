"""Examples, their labels and splits, and the catalogue of public sets."""
