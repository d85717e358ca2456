"""Projects, their members, and their prompts, responses and items."""
