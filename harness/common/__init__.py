"""What every part needs: errors, files, units, the machine and the user's own code."""
