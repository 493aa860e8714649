"""Forms: their fields, and the jobs and reading options that they stand for."""
