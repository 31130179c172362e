"""The life of a run: admitted, leased, worked on, paused, ended, announced and deleted."""
