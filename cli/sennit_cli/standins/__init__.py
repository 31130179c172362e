"""Loopback servers that play Bedrock and other services, for offline use and for tests."""
