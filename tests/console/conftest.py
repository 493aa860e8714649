from contextlib import ExitStack

import pytest

from tests.console.consoles import Console
from tests.group.conftest import _no_proxy, _quick_passphrases, group, relay  # noqa: F401
from tests.report.browsers import browser, each_page, firefox, page, playwright  # noqa: F401


@pytest.fixture
def console_at():
    """Start a console on a member's folder."""
    with ExitStack() as stack:
        yield lambda home, port=0: stack.enter_context(Console(home, port))
