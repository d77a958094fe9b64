"""One module per kind of work. Each has a `run` that prints its figures and targets."""
