import pytest

from sennit.service.http.gateway import split_path


@pytest.mark.parametrize("base", ["", "/dev", "/v1", "/api/v1"])
@pytest.mark.parametrize("route", ["/v1/runs", "/v1/sessions/v1/messages"])
def test_a_route_is_found_beneath_any_stage_or_base_path(base, route):
    assert split_path(base + route) == (base, route)
