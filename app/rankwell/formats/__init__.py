"""The shapes of the files that Rankwell reads and writes."""
