"""A study: plan the runs, measure them, store them and judge them."""
