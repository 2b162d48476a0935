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

    @property
    def complete(self) -> bool:
        """If not, findings may be missing."""
        return not self.gaps

    def to_json(self) -> str:
        return self._json

    def __str__(self) -> str:
        return self._text
