"""A stored study, told in the terminal, in HTML and in Markdown."""
