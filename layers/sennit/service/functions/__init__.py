"""The Lambda functions. Each module has a `handler`, and importing it does that function's start-up work."""
