import json

import pytest

from sennit.service.store.oversize import REPLY_BYTES, within_a_reply


@pytest.mark.slow
@pytest.mark.parametrize(
    "content", [[{"text": '"' * 2_000_000}], [{"text": "x" * 40}] * 120_000], ids=["quotes", "many"]
)
def test_a_message_fits_once_lambda_has_escaped_it(content):
    message = within_a_reply({"role": "user", "content": [dict(block) for block in content]})
    assert message["shortened"]
    assert len(json.dumps(json.dumps(message))) < REPLY_BYTES
