"""What lets a run go on in another process: its records, and their way to and from a session."""
