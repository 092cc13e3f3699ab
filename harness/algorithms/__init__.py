"""The training algorithms, one a file. None of them keeps time, stops or does I/O."""
