"""Runs pyreadstat in a process of its own, since a damaged file can crash it.

Arguments: the reader's name, an encoding and a SAS catalog, either of which may be empty. The
file comes on standard input. Out go the value labels as a line of JSON, then the rows as Arrow.
"""

import io
import json
import sys

import pyreadstat


def main(reader: str, encoding: str, catalog: str) -> None:
    content = io.BytesIO(sys.stdin.buffer.read())
    rows, about = getattr(pyreadstat, reader)(
        content, encoding=encoding or None, output_format="polars"
    )
    labels = about.variable_value_labels
    if catalog:
        _, formats = pyreadstat.read_sas7bcat(
            catalog, encoding=encoding or None, output_format="dict"
        )
        used = about.variable_to_label.items()
        labels = {column: formats.value_labels.get(name, {}) for column, name in used}
    pairs = {column: list(codes.items()) for column, codes in labels.items()}
    sys.stdout.buffer.write(json.dumps(pairs, default=str).encode() + b"\n")
    sys.stdout.buffer.write(rows.write_ipc(None).getbuffer())


if __name__ == "__main__":
    main(*sys.argv[1:])
