"""Why the relay cannot be reached, in words that say where to look."""

import ssl

from websockets.exceptions import ConnectionClosed, InvalidProxy, ProxyError
from websockets.proxy import get_proxy, parse_proxy
from websockets.uri import parse_uri

from hushmine.errors import LostError
from hushmine.text import printable

LOOPBACK = ("localhost", "127.0.0.1", "::1")

# OpenSSL's X509_V_ERR codes.
_UNKNOWN_ISSUER = {2, 18, 19, 20, 21}
_ONLY_WHEN_STRICT = range(78, 95)


def proxy_for(url: str) -> str | None:
    """The proxy that the environment sets for this address, without its password."""
    try:
        proxy = (address := get_proxy(parse_uri(url))) and parse_proxy(address)
    except (InvalidProxy, ValueError):
        return None
    return f"{proxy.host}:{proxy.port}" if proxy else None


def unreachable(url: str, error: Exception, *, was_open: bool) -> LostError:
    proxy, why = proxy_for(url), printable(_why(error)).rstrip(".")
    if proxy and not was_open and isinstance(error, OSError) and not _may_be_the_relay(error):
        message = (
            f"The proxy at {proxy} cannot be reached: {why}. The relay was not tried. "
            "Check https_proxy, or name the relay's host in no_proxy."
        )
    else:
        route = f" through the proxy at {proxy}" if proxy else ""
        message = f"The relay at {url} cannot be reached{route}: {why}."
    return LostError(message, public="it cannot reach the relay")


def _may_be_the_relay(error: OSError) -> bool:
    return isinstance(error, ssl.SSLError | TimeoutError | ConnectionResetError)


def _why(error: Exception) -> str:
    if isinstance(error, ConnectionClosed):
        return "the connection was cut"
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens there"
    if isinstance(error, TimeoutError):
        return "there was no answer in time"
    if isinstance(error, InvalidProxy):  # Its text would show the proxy's password.
        return "the proxy's address is not like http://HOST:PORT"
    if isinstance(error, ProxyError):
        return f"the proxy did not pass the connection on ({error})"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate was refused ({error.verify_message}){_advice(error.verify_code)}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}). If the relay has no certificate, its address is ws://"
    return str(error) or type(error).__name__


def _advice(code: int) -> str:
    if code in _UNKNOWN_ISSUER:
        return ". If a private authority issued it, set SSL_CERT_FILE to that authority's file"
    if code in _ONLY_WHEN_STRICT:
        return (
            ". Python 3.13 and later ask for extensions, such as keyUsage, that a plain "
            "`openssl req -x509` leaves out. Make the certificates as docs/relay.md shows"
        )
    return ""
