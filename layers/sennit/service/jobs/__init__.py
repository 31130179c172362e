"""Work that no request waits on: the work queue, with the firings of schedules and triggers."""
