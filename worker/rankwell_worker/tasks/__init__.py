"""Celery tasks. Each carries at most an id, and is harmless when delivered twice."""
