import pytest

import sennit.tools


def test_a_tool_of_strands_that_is_left_out_names_what_to_use():
    with pytest.raises(ImportError, match=r"no shell tool: .* Use calculator"):
        from sennit.tools import shell  # noqa: F401
    with pytest.raises(ImportError, match=r"sennit\.multiagent"):
        from sennit.tools import workflow  # noqa: F401
    assert not hasattr(sennit.tools, "unheard_of")
