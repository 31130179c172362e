"""Names come from a fake resolver, and a connection to anything but this file's servers is never made."""

import gzip
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import parse_qsl, urlsplit

import pytest

from sennit import Agent
from sennit.testing import ScriptedModel, call
from sennit.tools import http_request, http_tool

PUBLIC = "93.184.215.14"  # Never dialled: the fake socket layer leads it to the server below.
BOMB = gzip.compress(b"a" * 20_000_000, 1)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        query, headers = dict(parse_qsl(url.query)), {k.lower(): v for k, v in self.headers.items()}
        seen = {"method": self.command, "path": self.path, **headers}
        seen["body"] = self.rfile.read(int(headers.get("content-length", 0))).decode()
        self.server.seen.append(seen)
        with suppress(OSError):
            if url.path == "/drip":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n" + b"\r\n" * ("body" in query))
                while not threading.Event().wait(0.01):
                    self.wfile.write(b"x")
            self.send_response(int(query.pop("status", 200)))
            for name, value in query.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write({"/bomb": BOMB, "/pdf": b"%PDF-1.7"}.get(url.path, "café".encode()))
            while url.path == "/endless":
                self.wfile.write(b"x" * 65536)

    do_GET = do_POST = answer

    def log_message(self, *arguments): ...


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def names(server, monkeypatch):
    """Each name's answers, of which each look-up but the last uses one up."""
    names = {"a.test": [[PUBLIC]], "b.test": [[PUBLIC]], "wiki.test": [["127.0.0.1"]]}
    connect, strays, server.seen = socket.socket.connect, [], []

    def resolve(host, port, **options):
        answers = names.get(host, [[host]])
        found = answers.pop(0) if len(answers) > 1 else answers[0]
        return [
            ({4: socket.AF_INET, 6: socket.AF_INET6}[ip_address(a).version], 1, 6, "", (a, port))
            for a in found
        ]

    def only_to_the_server(self, address):
        if address[0] != PUBLIC and address != server.server_address:
            strays.append(address)
            raise AssertionError(f"It tried to connect to {address}.")
        connect(self, server.server_address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", only_to_the_server)
    monkeypatch.setattr(socket.socket, "connect_ex", only_to_the_server)
    yield names
    assert not strays


def fetch(url, method="GET", tool=http_request, **arguments):
    model = ScriptedModel([call("http_request", method=method, url=url, **arguments), "Done."])
    agent = Agent(model=model, tools=[tool], callback_handler=None)
    agent("Go.")
    result = agent.messages[2]["content"][0]["toolResult"]
    return f"{result['status']}: " + "\n".join(block.get("text") or str(block) for block in result["content"])


def test_a_request_and_its_response_arrive(server):
    got = fetch("http://a.test/é x?status=404", "post", body="ü", auth_type="Bearer", auth_token="t")
    assert got.startswith("success: Status Code: 404\nHeaders: {")
    assert got.endswith("Body: café")
    sent = {"path": "/%C3%A9%20x?status=404", "host": "a.test", "body": "ü", "authorization": "Bearer t"}
    assert server.seen[0].items() >= sent.items()
    assert "'format': 'pdf'" in fetch("http://a.test/pdf")


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.2", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1"),
        *("224.0.0.1", "192.0.0.100", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::10.0.0.1"),
        *("::ffff:10.0.0.1", "::ffff:100.64.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1"),
    ],
)
def test_what_is_not_public_is_refused_directly_by_name_and_after_a_redirect(address, names, server):
    names["inner.test"] = [[PUBLIC, address]]
    literal = f"[{address}]" if ":" in address else address
    for url in (
        f"http://{literal}/",
        "https://inner.test/",
        "http://a.test/?status=302&Location=//inner.test",
    ):
        assert "is not on the public internet" in fetch(url)
    assert len(server.seen) == 1


def test_a_name_that_changes_its_address_gains_nothing(names):
    names["a.test"] = [[PUBLIC], ["127.0.0.2"]]
    assert "is not on the public internet" in fetch("http://a.test/?status=302&Location=/again")


def test_only_the_allowed_name_and_port_are_reached(server):
    port = server.server_port
    tool = http_tool(allow=[f"Wiki.test:{port}"])
    assert "Body: café" in fetch(f"http://wiki.test:{port}/", tool=tool)
    for url in ("http://wiki.test/", f"http://127.0.0.1:{port}/"):
        assert "Refused" in fetch(f"http://wiki.test:{port}/?status=307&Location={url}", tool=tool)
    with pytest.raises(ValueError, match="allow takes hosts"):
        http_tool(allow=["http://wiki.test"])


def test_proxies_and_netrc_are_not_used(server, monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text("machine a.test login me password mine")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{server.server_port}")
    fetch("http://a.test/")
    assert (server.seen[0]["path"], server.seen[0].get("authorization")) == ("/", None)


@pytest.mark.parametrize(("host", "key"), [("a.test", "k"), ("b.test", None)])
def test_headers_follow_a_redirect_only_to_the_same_origin(server, host, key):
    fetch(f"http://a.test/?status=303&Location=//{host}/next", "POST", body="x", headers={"X-Key": "k"})
    assert [server.seen[1].get(name) for name in ("method", "body", "x-key")] == ["GET", "", key]


@pytest.mark.parametrize(
    ("path", "arguments", "expected"),
    [
        ("bomb?Content-Encoding=gzip", {}, "[Cut: these are the first 90,000 characters.]"),
        ("endless", {}, "[Cut: these are the first 90,000 characters.]"),
        ("drip", {"timeout": 0.1}, "error: The request took more than 0.1 seconds"),
        ("drip?body=1", {"timeout": 0.1}, "error: The request took more than 0.1 seconds"),
        ("?Content-Length=99", {}, "broke off"),
        ("?status=302&Location=%23", {"max_redirects": 2}, "redirected more than 2 times"),
        ("?status=302&Location=/x", {"allow_redirects": False}, "'Location': '/x'"),
        ("?status=302&Location=file:///x", {}, "is not an http:// or https:// URL"),
        ("", {"headers": {"Host": "b.test"}}, "cannot set the header 'Host'"),
        ("", {"headers": {"A": "b\r\nC: d"}}, "one line"),
        ("", {"auth_token": "t"}, "with the auth_type"),
        ("", {"auth_type": "aws_sig_v4"}, "not 'aws_sig_v4'"),
        ("", {"auth_env_var": "HOME"}, "auth_env_var: unknown name"),
    ],
)
def test_bounds_and_refusals(path, arguments, expected):
    assert expected in fetch(f"http://a.test/{path}", **arguments)


def test_https_checks_the_certificate_against_the_name(server, monkeypatch, tmp_path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=a.test")
    draft = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
    )
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("a.test")]), critical=False)
    pem, file = serialization.Encoding.PEM, tmp_path / "a.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    tls, accept = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), server.socket.accept
    tls.load_cert_chain(file)
    monkeypatch.setattr(
        server, "get_request", lambda: (tls.wrap_socket(accept()[0], server_side=True), ("", 0))
    )
    assert "CERTIFICATE_VERIFY_FAILED" in fetch("https://a.test/")
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    assert "Body: café" in fetch("https://a.test/")
    assert "Hostname mismatch" in fetch("https://b.test/")
