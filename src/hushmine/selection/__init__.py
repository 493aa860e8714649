"""A selection turns a member's typed table into a job's input."""

from hushmine.selection.settings import Selection

__all__ = ["Selection"]
