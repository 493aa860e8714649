"""The first rows of a result, as a notebook shows them."""

from html import escape

import polars as pl

from hushmine.text import printable

_COLUMNS = (
    *("items", "antecedents", "consequents", "count", "margin", "support", "confidence", "lift"),
    "doubtful",
)


def as_html(caption: str, head: pl.DataFrame, total: int) -> str:
    if not head["margin"].sum():
        head = head.drop("margin", "doubtful")
    head = head.select([name for name in _COLUMNS if name in head.columns])
    header = "".join(f"<th>{name}</th>" for name in head.columns)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in head.iter_rows())
    rest = f"<p>{total - len(head):,} more: use to_pandas() or to_polars().</p>"
    return (
        f"<div><p>{escape(caption)}.</p>"
        f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
        f"{rest if total > len(head) else ''}</div>"
    )


def _cell(value: str | float) -> str:
    if isinstance(value, bool):
        return f"<td>{'?' * value}</td>"
    if isinstance(value, str):
        # The class keeps MathJax from reading a name such as "$5 off $20" as a formula.
        text = escape(printable(value))
        return f'<td class="tex2jax_ignore mathjax_ignore" style="text-align:left">{text}</td>'
    return f"<td>{value:,}</td>" if isinstance(value, int) else f"<td>{value:.4g}</td>"
