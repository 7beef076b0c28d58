"""Behaviour tests: edits that should not change a model's answer (after CheckList, Ribeiro et al. 2020)."""
