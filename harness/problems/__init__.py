"""Problems without a table: the type that describes one, and two that are built in."""
