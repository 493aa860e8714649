"""`hushmine relay`."""

import asyncio
import contextlib
import signal
import ssl
from pathlib import Path

import click
import platformdirs

from hushmine import limits
from hushmine.cli.terminal import note, say
from hushmine.errors import InputError
from hushmine.net.relay import listening

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    metavar="N",
    help="0 takes any free port.  [default: 8765]",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to keep rosters and waiting letters.  [default: the user data folder]",
)
@click.option("--tls-cert", type=_FILE, help="Serve wss:// with this PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="Its private key, if that is a file of its own.")
@click.option(
    "--max-groups",
    type=click.IntRange(0),
    default=limits.DEFAULT_MAX_GROUPS,
    metavar="N",
    help=f"Refuse new groups beyond this many.  [default: {limits.DEFAULT_MAX_GROUPS}]",
)
def relay(
    host: str,
    port: int,
    data: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    max_groups: int,
) -> None:
    """Run the server that carries a group's sealed messages. It can read none of them."""
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key goes with --tls-cert.")
    tls = _tls(tls_cert, tls_key) if tls_cert else None
    folder = data or platformdirs.user_data_path("hushmine-relay", appauthor=False)

    async def run() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stop.set))
        async with listening(host, port, folder, tls=tls, max_groups=max_groups) as bound:
            shown = f"[{host}]" if ":" in host else host
            say(f"The relay listens at {'wss' if tls else 'ws'}://{shown}:{bound}")
            note(f"Its data is in {folder}. Press Ctrl-C to stop.")
            await stop.wait()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())


def _tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except ssl.SSLError:
        raise InputError(
            "--tls-cert and --tls-key must be a PEM certificate chain and its private key."
        ) from None
    return context
