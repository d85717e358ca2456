"""Read-only queries for the dashboard and the report."""
