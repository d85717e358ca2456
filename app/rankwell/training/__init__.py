"""Runs, and the schedule that starts them."""
