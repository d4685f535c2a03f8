"""One file that both ends of a network link hold: a private key and its own certificate, for mutual TLS."""

import datetime
import ipaddress
import os
import ssl
from pathlib import Path

from kingpost.hw.errors import KEY, InputError, Setting

NAME = "kingpost"  # in the certificate, in place of a host name, so that addresses may change


def create(path: Path) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, NAME)])
    # A Pi may boot believing that it is 1970, and nobody should visit a bridge to renew a certificate.
    always = datetime.datetime(1969, 1, 1), datetime.datetime(9999, 12, 31, 23, 59, 59)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *always)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(NAME)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    with open(path, "xb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
        file.write(certificate.public_bytes(pem) + secret)


def context(path: Path, server: bool) -> ssl.SSLContext:
    """It trusts the holders of this key, and nobody else."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    tls.verify_mode, tls.minimum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_3
    try:
        tls.load_cert_chain(path, password=b"")
        tls.load_verify_locations(path)
    except ssl.SSLError as error:
        raise InputError(f"{path}: is not a key from `kingpost key`") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return tls


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def endpoint(text: str, key: Path | None, setting: Setting = KEY) -> tuple[str, int]:
    """The host and the port of HOST:PORT. Any but this machine's loopback needs a key."""
    host, _, port = text.rpartition(":")
    host = host.strip("[]")
    if not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise InputError(f"'{text}' is not of the form HOST:PORT")
    if not is_loopback(host) and key is None:
        raise InputError(
            f"{text} is beyond the loopback, so give ", setting.like("FILE"), "; `kingpost key` makes one"
        )
    return host, int(port)
