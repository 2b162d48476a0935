"""What a check reports. docs/findings.md explains the kinds."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from ._cluster import Gap
from ._values import Value


class Severity(StrEnum):
    INFO = auto()
    WARNING = auto()
    CRITICAL = auto()


class Verdict(StrEnum):
    SUSPECT = auto()
    """Evidence is missing. Never planned for removal."""
    ORPHAN = auto()
    OWNED = auto()
    """An inventory claims it."""


@dataclass(frozen=True, slots=True, repr=False)
class FindingId(Value):
    kind: str
    path: str


@dataclass(frozen=True, slots=True, repr=False)
class Step(Value):
    """One thing to do about a finding."""

    do: str
    """zkch, sql or manual."""
    effect: str
    """reads, changes or loses-data."""
    text: str
    """What to do, for a manual step. For the others, why; it may be empty."""
    argv: tuple[str, ...]
    """A zkch command. One that writes is a dry run until --apply is appended."""
    host: str
    sql: str


@dataclass(frozen=True, slots=True, repr=False)
class Alternative(Value):
    """Steps that are right only if something holds that Keeper cannot show."""

    when: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True, repr=False)
class Finding(Value):
    kind: str
    path: str
    severity: Severity
    verdict: Verdict | None
    """Only leftovers have one."""
    summary: str
    evidence: tuple[str, ...]
    remedy: tuple[str, ...]
    group: str
    """A heading that findings with one cause share."""
    cause: FindingId | None
    """The finding of which this is a symptom."""
    steps: tuple[Step, ...] = ()
    """In the order in which to take them. `remedy` is their text."""
    otherwise: tuple[Alternative, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Refusal(Value):
    """Why something is not done, and the node that shows it."""

    path: str
    reason: str
    accept: str
    """The waiver that would lift it, if one would."""
    code: str = ""
    """For programs: replica-active, data-loss, ... It never changes, whereas the reason may."""


@dataclass(frozen=True, slots=True, repr=False)
class Report(Value):
    """str() gives the tools' text, which is safe on a terminal."""

    findings: tuple[Finding, ...]
    gaps: tuple[Gap, ...]
    warnings: tuple[str, ...]
    alarming: bool
    """Whether any finding is above info."""
    _text: str = field(repr=False, compare=False)
    _json: str = field(repr=False, compare=False)
    unseen: tuple[str, ...] = ()
    """What the doctor could not see, and how to let it."""

    @property
    def complete(self) -> bool:
        """If not, findings may be missing."""
        return not self.gaps

    def to_json(self) -> str:
        return self._json

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, slots=True, repr=False)
class FindingChanges(Value):
    """What Client.watch has seen since it last told. A finding is known by its kind and path."""

    appeared: tuple[Finding, ...]
    changed: tuple[Finding, ...]
    """They have another severity or verdict now."""
    cleared: tuple[Finding, ...]
    error: str | None
    """Why the scan failed or was partial. Findings may then appear, but none changes or clears."""
