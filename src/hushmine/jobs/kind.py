"""What a kind of job provides. Everything else in the package is the same for all kinds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from hushmine.data import Kind
from hushmine.jobs.settings import JobSettings

if TYPE_CHECKING:
    import polars as pl

    from hushmine.privacy.openings import Opening
    from hushmine.secure.joint import Joint

JobT = TypeVar("JobT", bound=JobSettings)
FoundT = TypeVar("FoundT")


class Outcome(NamedTuple, Generic[FoundT]):
    found: FoundT
    """The same at every member. Its `notes` are sentences for whoever reads the result."""
    own: Any = None
    """For this member alone, such as its rows' labels. Never part of a saved result."""


class JobKind(ABC, Generic[JobT, FoundT]):
    settings: type[JobT]
    """Its tag is the kind's name."""
    reads: ClassVar[Kind]
    action: ClassVar[str]
    """For a button, such as "Find clusters"."""
    about: ClassVar[str]
    """One sentence on what the kind gives."""
    unsigned: ClassVar[tuple[str, ...]] = ()
    """Fields, as dotted paths, that differ between members or that `load` derives and checks."""

    @property
    def name(self) -> str:
        return str(self.settings.__struct_config__.tag)

    @abstractmethod
    def title(self, job: JobT) -> str:
        """A few words that tell this job from others in a list."""

    @abstractmethod
    def in_words(self, job: JobT) -> list[str]:
        """What is asked. The sheet lists the settings beneath it, from their declarations."""

    def columns(self, job: JobT) -> Sequence[str]:
        """The columns that the job works on, besides those that its selection tests."""
        return ()

    @abstractmethod
    def openings(self, job: JobT) -> Sequence["Opening"]:
        """All that this job may open."""

    @abstractmethod
    def run(self, joint: "Joint", job: JobT, data: Any, name_key: bytes) -> Outcome[FoundT]:
        """One member's part. `name_key` keys the hash of names; a group's never changes."""

    @abstractmethod
    def fields(self, job: JobT, found: FoundT) -> dict[str, Any]:
        """This kind's part of result.json."""

    def pooled(self, job: JobT, found: FoundT) -> dict[str, Any]:
        """The fields to sign. Override it to spare the work of `unsigned` ones."""
        return self.fields(job, found)

    @abstractmethod
    def load(self, job: JobT, stored: bytes, version: int) -> FoundT:
        """From a result.json of any format version. A ValueError says why it is not this job's."""

    @abstractmethod
    def tables(self, job: JobT, found: FoundT) -> dict[str, "pl.DataFrame"]:
        """Pooled tables, by the stem of their CSV file."""

    def own_tables(self, data: Any, own: Any) -> dict[str, Iterable["pl.DataFrame"]]:
        """Tables for one member alone, each in one or more pieces."""
        return {}
