"""Fuzz saved results: python -m fuzz.results -max_total_time=120

An input's first byte picks a sound result, and each four bytes after it make one change to its
JSON. An input that starts with a brace is the document itself. A document must be refused with an
InputError, or else be shown, tabulated, rendered and applied without a fault or a warning.
"""

import base64
import io
import json
import sys
import tempfile
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path

_TABLE = "lat,lon\n" + "".join(f"{n * 7 % 80}.5,{n * n % 170}\n" for n in range(24))
_BASKETS = 'tea,jam\ntea,Jam,"a, b"\ntea\njam,"a, b",tea\nbun\n'
_CLUSTER, _RULES = "cluster table.csv -k", "rules baskets.csv --min-confidence 0.5"
JOBS = [
    f"{_CLUSTER} 2 --scale",
    f"{_CLUSTER} 2..3",
    f"{_CLUSTER} 3 --algorithm bisecting --distance cosine",
    f"{_CLUSTER} 2 --geo lat,lon",
    "describe table.csv --band lat=40 --group-by lat --columns lat,lon",
    "itemsets baskets.csv --min-support 0.4 --closed",
    f"{_RULES} --min-support 0.4 --then tea",
    f"{_RULES} --min-support 1",
]
_VALUES = [
    *(None, True, False, [], {}, [[]], [0, 0], "", "tea", "lat", "\x1b[2J", "<b>", "\0", "é" * 300),
    *(
        0,
        1,
        2,
        3,
        -1,
        2**31,
        2**62,
        2**64,
        10**400,
        0.5,
        -0.0,
        1e-320,
        1e-149,
        1e149,
        -1e149,
        1e308,
    ),
    *("group", "rehearsal", "geo", "cosine", "bisecting", "maximal", "p_value"),
]
_FOLDER = tempfile.TemporaryDirectory()
_HERE = Path(_FOLDER.name)


def _run(*words):
    from hushmine.cli.main import run

    return run(list(map(str, words)))


def _quietly(action, *arguments):
    out = io.TextIOWrapper(io.BytesIO(), "utf-8")
    with redirect_stdout(out), redirect_stderr(io.StringIO()):
        return action(*arguments)


@cache
def sound(job):
    (_HERE / "table.csv").write_text(_TABLE)
    (_HERE / "baskets.csv").write_text(_BASKETS)
    words = [_HERE / word if word.endswith(".csv") else word for word in job.split()]
    assert _quietly(_run, *words, "--out", _HERE) == 0
    return (_HERE / "result.json").read_bytes()


def _places(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from _places(node[key])


def changed(data):
    """The document that an input stands for."""
    document = json.loads(sound(JOBS[data[0] % len(JOBS)]))
    for start in range(1, len(data) - 3, 4):
        high, low, kind, choice = data[start : start + 4]
        places = list(_places(document))
        node, key = places[(256 * high + low) % len(places)]
        if kind % 8 == 0 and len(places) > 1:
            del node[key]
        elif kind % 8 == 1 and key in ("parents", "items", "counts"):
            with suppress(TypeError, ValueError, ZeroDivisionError):
                packed = bytearray(base64.b64decode(node[key]))
                packed[kind // 8 % len(packed)] = choice
                node[key] = base64.b64encode(packed).decode()
        else:
            other, name = places[choice % len(places)]
            value = other[name] if kind % 8 == 2 else _VALUES[choice % len(_VALUES)]
            node[key] = json.loads(json.dumps(value))
    return json.dumps(document).encode()


def check(document):
    """Whether the document loads."""
    from hushmine.cli.summary import show
    from hushmine.errors import InputError
    from hushmine.jobs.documents import from_json
    from hushmine.report.folder import write_folder

    with warnings.catch_warnings(action="error", category=RuntimeWarning), suppress(InputError):
        result = from_json(document)
        _quietly(show, result)
        write_folder(result, _HERE / "again")
        source = "table.csv" if hasattr(result.found, "centers") else "baskets.csv"
        assert _quietly(_run, "apply", _HERE / "again", _HERE / source) in (0, 2)
        return True
    return False


def main():
    import atheris

    # Instrumented bytecode cannot be compiled, so the kernels are loaded first.
    import hushmine.jobs.clusters.program
    import hushmine.jobs.itemsets.program
    import hushmine.jobs.itemsets.recommend

    with atheris.instrument_imports(include=["hushmine.jobs", "hushmine.report", "hushmine.cli"]):
        import hushmine.cli.cluster_summary
        import hushmine.cli.itemsets_summary
        import hushmine.report.folder  # noqa: F401

    corpus = _HERE / "corpus"
    corpus.mkdir()
    for number, job in enumerate(JOBS):
        (corpus / f"whole-{number}").write_bytes(sound(job))
        (corpus / f"change-{number}").write_bytes(bytes([number, 0, 9, 3, 14]))

    def one_input(data):
        if data:
            check(data if data.startswith(b"{") else changed(data[:17]))

    limits = ["-max_total_time=60", "-timeout=60", "-max_len=8192"]
    atheris.Setup([sys.argv[0], *limits, *sys.argv[1:], str(corpus)], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
