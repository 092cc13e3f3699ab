"""The processes of this machine, and the tasks that they do."""
