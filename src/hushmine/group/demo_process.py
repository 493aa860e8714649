"""Runs a hushmine command until standard input closes, so that it cannot outlive its parent."""

import os
import runpy
import sys
import threading


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runpy.run_module("hushmine", run_name="__main__")
