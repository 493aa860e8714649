"""The kinds of job, each in its folder; running one; and its result as a signed document."""
