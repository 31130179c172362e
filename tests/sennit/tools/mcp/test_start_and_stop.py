import asyncio
import threading
from datetime import timedelta

import pytest
from mcp.server.mcpserver import MCPServer

from sennit import SennitError
from sennit.agent.environment import RunEnvironment
from sennit.tools.mcp import MCPClient


@pytest.fixture
def client():
    """Each connection has a server of its own, which counts its calls."""

    def serve():
        server, calls = MCPServer("counter", log_level="CRITICAL"), []

        @server.tool()
        async def count(hang: bool = False) -> int:
            calls.append(await asyncio.sleep(60 * hang))
            return len(calls)

        return server

    before = set(threading.enumerate())
    yield MCPClient(serve)
    assert not [thread for thread in {*threading.enumerate()} - before if thread.name == "sennit-mcp"]


def count(client):
    return client.call_tool_sync("id", "count")["structuredContent"]["result"]


def test_one_connection_lasts_from_start_to_stop(client):
    assert client.start() is client
    with pytest.raises(SennitError, match="started already"):
        client.start()
    assert [count(client), count(client)] == [1, 2]
    client.stop(None, None, None)
    client.stop()
    assert count(client) == 1


def test_a_direct_call_gives_strands_result_also_for_failures(client):
    result = client.call_tool_sync(tool_use_id="t1", name="count", arguments={})
    assert result.items() >= {"toolUseId": "t1", "status": "success", "content": [{"text": "1"}]}.items()
    assert client.call_tool_sync("t2", "missing")["status"] == "error"
    late = client.call_tool_sync("t3", "count", {"hang": True}, timedelta(seconds=0.15))
    assert late["status"] == "error"
    assert "timed out" in late["content"][0]["text"]


def test_start_raises_at_once_if_the_server_is_down():
    def down():
        raise OSError("No such server")

    client = MCPClient(down)
    for _ in range(2):
        with pytest.raises(SennitError, match="No such server"):
            client.start()


def test_what_a_served_run_starts_never_reaches_the_next(client):
    for _ in range(2):
        with RunEnvironment(conversations={}).active():
            client.start()
            assert [count(client), count(client)] == [1, 2]
