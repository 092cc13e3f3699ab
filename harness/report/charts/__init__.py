"""Charts, as wide as a phone or a column of a paper, drawn by matplotlib when they are wanted."""
