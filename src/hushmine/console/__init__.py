"""A member's web console."""
