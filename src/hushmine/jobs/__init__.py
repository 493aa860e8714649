"""Running a job, and its result as a document."""
