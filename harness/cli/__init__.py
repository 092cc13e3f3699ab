"""The commands: the only code that knows Hydra or the command line."""
