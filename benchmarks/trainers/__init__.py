"""The sides of the training benchmark, each of which gets a process of its own."""
