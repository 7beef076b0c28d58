"""Rewriting texts with a language model, and checking rewrites, whoever wrote them."""
