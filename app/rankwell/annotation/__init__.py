"""The queue, leases, and the submitting of verdicts."""
