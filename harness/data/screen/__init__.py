"""What in a typed table would spoil a study: wild cells, leaks, copies and drift in time."""
