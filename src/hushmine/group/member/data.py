"""A member's calls about the data that it shares."""

from typing import Any

from hushmine.data import Kind
from hushmine.group import datasets, source_checks
from hushmine.group.consent import budget, loading, sharing
from hushmine.group.member.base import MemberBase
from hushmine.sources import ReadOptions
from hushmine.text import canonical

_AS_DETECTED = ReadOptions()


class DataCalls(MemberBase):
    @staticmethod
    def preview(
        source: sharing.Source, options: ReadOptions = _AS_DETECTED, kind: Kind | None = None
    ) -> sharing.Preview:
        """How `share` would read a source."""
        return sharing.preview(source, options, kind)

    def share(
        self,
        dataset: str,
        source: sharing.Source | None,
        options: ReadOptions = _AS_DETECTED,
        **terms: Any,
    ) -> tuple[sharing.OwnShare, list[str]]:
        """What is now shared, and warnings for the person. The keywords are `sharing.Terms`.

        Sharing again replaces the offer; without a source, it keeps the one that it had.
        """
        snapshot = self._news().snapshot  # A standing approval is bound to the roster as it is now.
        source = sharing.source_of(snapshot, dataset) if source is None else source
        stamp = source_checks.stamp(source)
        warnings = sharing.share(self.store, dataset, source, options, sharing.Terms(**terms))
        share = self.store.read().state.shares[canonical(dataset)]
        source_checks.record(self.store, share, stamp, None)
        return sharing.own_share(self._news().snapshot, share), warnings

    def unshare(self, dataset: str) -> None:
        """Approvals for the data set lapse, and its running jobs end."""
        with self._changing() as snapshot:
            sharing.unshare(snapshot, dataset)

    def source_of(self, dataset: str) -> str:
        """It may hold a password."""
        return sharing.source_of(self.store.read(), dataset)

    def datasets(self, *, fresh: bool = True) -> list[datasets.DatasetInfo]:
        source_checks.check(self.store, "databases too" if fresh else "touched files")
        news = self._news(fresh)
        return datasets.datasets(news.snapshot, news.serving)

    def budgets(self) -> list[budget.Budget]:
        state = self._news().snapshot.state
        return [budget.budget_of(state, share) for _, share in sorted(state.shares.items())]

    def load(self, dataset: str, kind: Kind) -> loading.Loaded:
        """This member's data, as it was shared. The next `run` or `submit` need not read again."""
        self.store.read().me  # noqa: B018 - raises for a former member
        loaded = loading.load(self.store, dataset, kind)
        self._last_loaded = {(canonical(dataset), kind): loaded}
        return loaded
