"""Answering the questions of a harden folder: in the terminal, on a page, or by a language model."""
