"""The text of a cell as a number, a date or a category."""
