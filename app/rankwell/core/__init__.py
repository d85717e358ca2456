"""Settings, the database and background jobs."""
