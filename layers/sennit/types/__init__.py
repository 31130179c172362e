"""Names for type hints, where Strands has them. Their values are plain dicts in the form of Bedrock's Converse API."""
