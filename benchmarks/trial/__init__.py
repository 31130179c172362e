"""A trial: several callers use the local stack at random while things go wrong, and then all that happened is checked.

To add an operation, write a function in `operations/` and give it a place in that package's `DECK`.
To add a check, write a function in `checks.py`, list it in `CHECKS`, and doctor a record for it in tests/test_soak.py.
"""
