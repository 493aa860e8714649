"""Runs a hushmine command that cannot outlive its parent, whose id is the first argument."""

import contextlib
import os
import runpy
import sys
import threading

import psutil


def _end_with(parent: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=[int(sys.argv.pop(1))], daemon=True).start()
    runpy.run_module("hushmine", run_name="__main__")
