"""Selections: typed values that turn a member's table into a job's input."""

from hushmine.selection.schema import resolved
from hushmine.selection.settings import LEFT_OUT, Selection
from hushmine.selection.tables import select

__all__ = ["LEFT_OUT", "Selection", "resolved", "select"]
