"""The type of every setting. The defaults are in conf/. Imports no torch."""
