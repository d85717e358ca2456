"""Scoring for callers: what they may ask, the way to the scorer, and what RL trainers need."""
