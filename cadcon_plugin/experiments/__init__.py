"""Comparing methods: sweeps that make the runs, and reports that read them."""
