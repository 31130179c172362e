"""Checks the bearer tokens of `mode = "jwt"`. Only the authorizer function imports this, or PyJWT."""
