"""Prints the agents' names, tools and models, for the CDK app: it never imports them itself."""

import json
import sys

from sennit.errors import SennitError
from sennit.service.agents.catalog import describe

if __name__ == "__main__":
    try:
        print(json.dumps({"agents": describe()}))
    except SennitError as error:
        sys.exit(str(error))
