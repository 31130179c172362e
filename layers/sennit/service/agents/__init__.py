"""The user's agents as the service sees them: found, built, and given the stage's rules and secrets."""
