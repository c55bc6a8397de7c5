"""Which certificates lanes trust."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import truststore
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from loopback import Loopback, loopback
from replies import race

from streamrace.providers.network import certificates

# OpenSSL looks in SSL_CERT_DIR for the hash of the issuer's name, here of "CN=test".
HASHED_NAME = "756b76dc.0"


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """Makes loopback servers speak TLS, and returns the file of their self-signed certificate."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    today, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    file, key_file = tmp_path / HASHED_NAME, tmp_path / "key"
    file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key_file)

    def accept(server):
        connection, address = server.socket.accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(Loopback, "get_request", accept)
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    certificates._context.cache_clear()
    yield file
    certificates._context.cache_clear()


async def failure_of(lane="openai:m", host="127.0.0.1"):
    with loopback(lambda _, peer: peer.reply({"error": "reached"}, 418)) as server:
        return (await race(f"{lane}@https://{host}:{server.server_address[1]}/v1", cold=True)).failure


@pytest.mark.parametrize("lane", ["openai:m", "openai/realtime:m"])
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
async def test_a_private_authority_is_trusted_only_once_named(authority, monkeypatch, lane, variable):
    failure = await failure_of(lane)
    assert "is not trusted" in failure.message
    assert "SSL_CERT_FILE" in failure.advice
    monkeypatch.setenv(variable, str(authority if variable == "SSL_CERT_FILE" else authority.parent))
    assert (await failure_of(lane)).message == "HTTP 418: reached"


async def test_a_trusted_certificate_for_another_host_is_refused(authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert "is not trusted" in (await failure_of(host="localhost")).message


async def test_the_system_s_bundle_is_found_where_python_has_none_and_is_read_once(authority, monkeypatch):
    paths = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    searches = []
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: searches.append(1) or paths)
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [str(authority)])
    messages = [(await failure_of(lane)).message for lane in ("openai:m", "openai:m", "openai/realtime:m")]
    assert messages == ["HTTP 418: reached"] * 3
    assert len(searches) == 1


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_system_that_verifies_is_given_the_private_authority(authority, monkeypatch, variable):
    monkeypatch.setattr(certificates, "SYSTEM_VERIFIES", True)
    monkeypatch.setenv(variable, str(authority if variable == "SSL_CERT_FILE" else authority.parent))
    context = certificates.tls_context()
    assert isinstance(context, truststore.SSLContext)
    assert context._ctx.cert_store_stats()["x509"] == 1
