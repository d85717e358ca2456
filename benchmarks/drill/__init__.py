"""The drill: faults at random while people work, and then a count of what was lost."""
