from tests.report.browsers import browser, each_page, firefox, page, playwright  # noqa: F401
