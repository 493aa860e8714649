import pytest

from tests.group.sites import PASSPHRASE, WILLING, Group, Relay, Site


@pytest.fixture(autouse=True, scope="package")
def _no_proxy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        patch.delenv("HUSHMINE_RELAY", raising=False)
        yield


@pytest.fixture(autouse=True, scope="package")
def _quick_passphrases():
    """New keys get Argon2id's lightest settings. They are stored with the keys, as ever."""
    from hushmine.group.storage import identity

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(identity, "_COST", (1, 1, 2**10))
        yield


@pytest.fixture(scope="package")
def relay(tmp_path_factory):
    relay = Relay(tmp_path_factory.mktemp("relay"), "--max-groups", 1000)
    yield relay
    relay.kill()


@pytest.fixture
def group(relay, tmp_path):
    """Three members who have shared, and approve each job in person. None is serving."""
    with Group(tmp_path, relay.url, share={}) as group:
        yield group


@pytest.fixture
def willing(relay, tmp_path):
    """The same with standing approvals, for exact jobs too."""
    with Group(tmp_path, relay.url, share=WILLING) as group:
        yield group


@pytest.fixture
def at(cli, monkeypatch):
    """Run a command in a member's home."""

    def invoke(site, *arguments, passphrase=PASSPHRASE):
        monkeypatch.setenv("HUSHMINE_HOME", str(site.home if isinstance(site, Site) else site))
        monkeypatch.setenv("HUSHMINE_PASSPHRASE", passphrase)
        return cli(*arguments)

    return invoke


@pytest.fixture
def own_relay(tmp_path):
    """For a test that restarts it, or damages its data."""
    relay = Relay(tmp_path)
    yield relay
    relay.kill()
