"""The reward model. It takes a snapshot file and plain options, and writes a model folder and scores."""
