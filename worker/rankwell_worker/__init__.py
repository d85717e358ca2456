"""Rankwell's background processes."""
