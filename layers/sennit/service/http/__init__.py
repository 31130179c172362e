"""The HTTP API: who is calling, the routes, and their OpenAPI document."""
