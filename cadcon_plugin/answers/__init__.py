"""What people and models have said of the target texts: the log, its views, and the evidence in it."""
