"""A loss or residuals of the user's own, with no rows."""
