"""Which shortcuts a data set teaches, and how much a model relies on them. Importing this loads no torch."""
