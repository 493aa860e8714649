from tests.report.browsers import browser, page  # noqa: F401
