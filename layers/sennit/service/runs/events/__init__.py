"""A run as a stream of AG-UI events: how they are made, written and read."""
