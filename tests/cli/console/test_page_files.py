import re
from contextlib import closing
from http.client import HTTPConnection

import pytest

from sennit_cli.local.console_page import serve_page
from sennit_cli.local.loopback import LoopbackServer, Reply


@pytest.fixture(scope="module")
def fetch():
    def answer(request):
        return serve_page(request, offline=False, stage='"><b>$prod') or Reply(418)

    def send(path, method="GET"):
        with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode()

    with closing(LoopbackServer(answer)) as server:
        yield send


def test_the_stage_is_filled_in_as_text(fetch):
    assert 'data-offline="false" data-stage="&quot;&gt;&lt;b&gt;$prod"' in fetch("/?from=bookmark")[2]


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/", "text/html"), ("/console/app.js", "text/javascript"), ("/console/icon.svg", "image/svg+xml")],
)
def test_files_come_with_their_type_and_a_policy_that_names_no_other_host(fetch, path, kind):
    status, headers, _ = fetch(path)
    policy = headers["Content-Security-Policy"]
    assert (status, headers.get_content_type()) == (200, kind)
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|http|\*", policy)
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Referrer-Policy"] == "no-referrer"
    assert headers["Cache-Control"] == "no-cache"


@pytest.mark.parametrize("name", ["", "missing.js", "index.html", "../page.py", "../static/app.js"])
def test_nothing_else_is_read_from_disk(fetch, name):
    assert fetch(f"/console/{name}")[0] == 404


def test_the_page_can_only_be_read_and_leaves_other_paths_to_the_api(fetch):
    assert fetch("/", "POST")[0] == 405
    assert fetch("/v1/agents")[0] == 418


def test_a_waterfall_needs_a_run(fetch):
    status, _, body = fetch("/console/waterfall", "POST")
    assert (status, "`metrics` and `legs`" in body) == (400, True)
