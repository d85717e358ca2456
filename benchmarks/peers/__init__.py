"""Other annotation tools, installed and started for comparison."""
