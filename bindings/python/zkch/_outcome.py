"""How a run ended."""

from dataclasses import dataclass

from ._findings import Refusal
from ._values import Value


@dataclass(frozen=True, slots=True, repr=False)
class Outcome(Value):
    done: bool
    journal: str | None
    """What resume and undo take. If None, nothing was changed."""
    actions_done: int
    nodes_changed: int
    refusals: tuple[Refusal, ...]
    unfinished: tuple[str, ...]
    """Replicas that hinder their peers until the run is resumed or undone."""
    notes: tuple[str, ...]
