"""The providers that come with Sennit. `models/registry.py` names them."""
