"""A tape as machine code on the CPU: ATen calls -> instructions -> integers -> one Numba loop."""
