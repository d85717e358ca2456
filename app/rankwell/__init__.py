"""Rankwell: from human preferences to a reward model."""
