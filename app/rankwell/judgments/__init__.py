"""Judgments, and the preferences derived from them."""
