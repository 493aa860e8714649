"""What can stand between members and the relay. Each listens on loopback, on a thread."""

import asyncio
import contextlib
import threading
import time

from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import WebSocketException

from hushmine.net.connection import QUIET


class _Listener:
    def __init__(self, relay_port):
        self.relay_port = relay_port

    def __enter__(self):
        ready = threading.Event()

        async def main():
            self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
            server = await self._listen()
            self.port = next(iter(server.sockets)).getsockname()[1]
            self.url = f"ws://127.0.0.1:{self.port}"
            ready.set()
            await self._stop.wait()
            server.close()

        self._thread = threading.Thread(target=asyncio.run, args=[main()], daemon=True)
        self._thread.start()
        assert ready.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(10)


class Wire(_Listener):
    """A TCP proxy that counts bytes, adds a delay each way, and can cut its connections.

    With `rate`, each connection carries that many bytes a second each way.

    With `as_http_proxy` it expects a CONNECT first. Whatever that names, it goes to the relay.
    """

    def __init__(self, relay_port, delay=0.0, as_http_proxy=False, rate=None):
        super().__init__(relay_port)
        self.delay, self.as_http_proxy = delay, as_http_proxy
        self.rate = rate
        self.bytes_up, self.connects = 0, []
        self._writers = set()

    def cut(self):
        self._loop.call_soon_threadsafe(lambda: [one.transport.abort() for one in self._writers])

    async def _listen(self):
        return await asyncio.start_server(self._carry, "127.0.0.1", 0)

    async def _carry(self, reader, writer):
        writers = {writer}
        with contextlib.suppress(OSError, asyncio.CancelledError):
            if self.as_http_proxy:
                self.connects.append((await reader.readuntil(b"\r\n\r\n")).split()[:2])
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.relay_port)
            writers.add(far_writer)
            self._writers |= writers
            await asyncio.gather(
                self._pump(reader, far_writer, up=True), self._pump(far_reader, writer, up=False)
            )
        self._writers -= writers
        for one in writers:
            one.close()

    async def _pump(self, reader, writer, up):
        held = asyncio.Queue()

        async def release():
            with contextlib.suppress(OSError):
                while (piece := await held.get())[1]:
                    await asyncio.sleep(piece[0] - time.monotonic())
                    data = piece[1]
                    while self.rate and data:
                        part, data = data[:2048], data[2048:]
                        await asyncio.sleep(len(part) / self.rate)
                        writer.write(part)
                    writer.write(data)
                    await writer.drain()
            writer.close()

        releasing = asyncio.create_task(release())
        with contextlib.suppress(OSError):
            while data := await reader.read(2**18):
                self.bytes_up += len(data) * up
                held.put_nowait((time.monotonic() + self.delay, data))
        held.put_nowait((0, b""))
        await releasing


class Meddler(_Listener):
    """A dishonest relay. It records all, and sends members `meddle(message)` for each message."""

    def __init__(self, relay_port):
        super().__init__(relay_port)
        self.record = []
        self.be_honest()

    def be_honest(self):
        self.meddle = lambda message: [message]
        self.meddle_upward = lambda message: [message]

    async def _listen(self):
        return await serve(self._carry, "127.0.0.1", 0, max_size=None, logger=QUIET)

    async def _carry(self, member):
        async def pump(source, target, way):
            with contextlib.suppress(WebSocketException):
                async for message in source:
                    self.record.append(message)
                    for changed in getattr(self, way)(message):
                        await target.send(changed)
            await target.close()

        url = f"ws://127.0.0.1:{self.relay_port}"
        async with connect(url, max_size=None, proxy=None, logger=QUIET) as relay:
            await asyncio.gather(
                pump(member, relay, "meddle_upward"), pump(relay, member, "meddle")
            )
