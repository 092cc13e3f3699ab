"""From runs to a matrix, a decision and its confidence."""
