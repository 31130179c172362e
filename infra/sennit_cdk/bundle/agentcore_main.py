"""What AgentCore Runtime starts. It is copied to the top of the zip, beside agents.py."""

import os
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE / "python"))  # After the project's own code, as a layer is.
os.environ["SENNIT_SETTINGS"] = str(HERE / os.environ["SENNIT_SETTINGS"])

from sennit.service.protocols.agentcore import create_app  # noqa: E402

app = create_app(os.environ["SENNIT_AGENT"])

if __name__ == "__main__":
    app.run(port=8080, host="0.0.0.0")  # The address that AgentCore's contract names.
