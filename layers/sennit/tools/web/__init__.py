"""`http_request`: the tool in `request.py`, one exchange in `exchange.py`, and where it may go in `guard.py`."""
