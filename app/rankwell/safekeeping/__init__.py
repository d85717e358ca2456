"""Keeping users' data: checking it, backing it up and restoring it."""
