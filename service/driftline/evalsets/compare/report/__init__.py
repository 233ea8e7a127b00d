"""A comparison for people: one layout, drawn for the terminal, as Markdown and as HTML."""
