from sennit.redaction import remember
from sennit.service.runs.events.progress import for_a_caller


def test_a_nodes_progress_reaches_a_caller_as_short_text_without_secrets():
    secret = "progress-secret-0123456789"
    remember(secret)
    use = {"toolUseId": "1", "name": "work"}
    progress = {"tool_use": {**use, "input": {"key": secret}}, "data": {"key": secret, "rows": [0] * 9999}}

    shown = for_a_caller({"node": "a", "event": {"tool_stream_event": progress}})["event"][
        "tool_stream_event"
    ]

    assert shown["tool_use"] == use
    assert shown["data"].startswith('{"key": ')
    assert secret not in shown["data"]
    assert len(shown["data"]) == 2000
