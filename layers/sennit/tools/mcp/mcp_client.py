"""`MCPClient`, where Strands has it."""

from sennit.tools.mcp.client import MCPClient

__all__ = ["MCPClient"]
