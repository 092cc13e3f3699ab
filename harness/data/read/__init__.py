"""From a file's bytes, a DataFrame or an array to named columns of cells."""
