"""Queries for pages and reports."""
