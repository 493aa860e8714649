"""Requests and jobs, from asking to the signed result."""
