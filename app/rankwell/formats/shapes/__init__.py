"""One module for each shape of row: `matches` recognises it from its fields, and `read` gives a draft."""
