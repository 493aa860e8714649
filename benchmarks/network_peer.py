"""One of MPyC's three parties, on loopback. The first prints its timings as JSON."""

import asyncio
import functools
import json
import time

import numpy as np
from mpyc.runtime import mpc

from benchmarks.network_member import SUMMED, THRESHOLD, counts_of

TESTED = 4000


async def timed(kind, values, finish):
    await mpc.transfer(0)
    started = time.perf_counter()
    first, second, third = mpc.input(kind.array(values))
    opened = await mpc.output(finish(first + second + third))
    return time.perf_counter() - started, np.asarray(opened, np.int64)


async def main():
    loop = asyncio.get_running_loop()
    loop.create_server = functools.partial(loop.create_server, host="127.0.0.1")
    await mpc.start()
    report = {}
    for name, bits, size, finish in (
        ("sum", 32, SUMMED, lambda total: total),
        ("threshold", 18, TESTED, lambda total: total >= THRESHOLD),
    ):
        seconds, opened = await timed(mpc.SecInt(bits), counts_of(mpc.pid, size), finish)
        expected = finish(sum(counts_of(seat, size) for seat in range(3)))
        report[name] = {"seconds": seconds, "size": size, "right": bool((opened == expected).all())}
    await mpc.shutdown()
    if mpc.pid == 0:
        print(json.dumps(report))


mpc.run(main())
