"""Plans."""

from dataclasses import dataclass, field
from datetime import datetime

from . import _native
from ._arguments import File, file_bytes
from ._cluster import Gap
from ._control import Call
from ._errors import RefusedError
from ._findings import Refusal
from ._values import Text, Value, to_bytes


@dataclass(frozen=True, slots=True, repr=False)
class Action(Value):
    type: str
    """drop-replica, remove-task, ..."""
    path: str
    summary: str
    details: tuple[str, ...]
    hosts: tuple[str, ...]
    """Those that never run the task, or are marked as finished."""
    nodes: tuple[str, ...]
    """The locks or queue entries."""
    lost_parts: tuple[str, ...]
    unlisted_lost_parts: int


@dataclass(frozen=True, slots=True, repr=False)
class FollowUp(Value):
    """A statement that must follow a plan. zkch never runs it."""

    host: str
    sql: str


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Value):
    """What a repair would do. It cannot be edited: to do less, plan again with `paths`.

    str() gives the tools' text, which is safe on a terminal.
    """

    _plan: _native.Plan = field(repr=False)
    command: str = field(init=False)
    created: datetime = field(init=False)
    actions: tuple[Action, ...] = field(init=False)
    refusals: tuple[Refusal, ...] = field(init=False)
    """Any of these stops the whole plan."""
    blockers: tuple[Gap, ...] = field(init=False)
    """Unreadable nodes that an action depends on. They stop it too."""
    skipped: tuple[Refusal, ...] = field(init=False)
    gaps: tuple[Gap, ...] = field(init=False)
    """Unreadable nodes in which something may have been missed."""
    notes: tuple[str, ...] = field(init=False)
    warnings: tuple[str, ...] = field(init=False)
    sql: tuple[FollowUp, ...] = field(init=False)
    """To run afterwards, sorted by server."""

    def __post_init__(self) -> None:
        vars(self).update(self._plan.fields())

    def check(self) -> None:
        """Raises RefusedError or UnavailableError if the plan cannot be applied."""
        try:
            self._plan.check()
        except RefusedError as error:
            error.refusals = self.refusals
            raise

    def to_json(self) -> str:
        return self._plan.json()

    @staticmethod
    def from_json(text: Text) -> "Plan":
        return Plan(_native.plan_from_json(to_bytes(text)))

    def save(self, file: File) -> None:
        """Writes a file that `zkch apply` takes. It replaces nothing but another plan."""
        Call().run(lambda _: self._plan.save(file_bytes(file)))

    @staticmethod
    def load(file: File) -> "Plan":
        return Plan(Call().run(lambda _: _native.load_plan(file_bytes(file))))

    def __str__(self) -> str:
        return self._plan.text()

    def __reduce__(self) -> tuple[object, ...]:
        return Plan.from_json, (self.to_json(),)
