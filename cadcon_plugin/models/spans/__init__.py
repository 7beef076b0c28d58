"""Models that mark named spans in a text."""
