"""Versions of the reward model: their scores, and which one is live."""
