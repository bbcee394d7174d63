"""What `identify` and `verify` say."""

import dataclasses
from typing import Any, Literal, NamedTuple

Decision = Literal["match", "no match", "undecided"]


@dataclasses.dataclass(frozen=True)
class Threshold:
    """What a decision rests on."""

    score: float | None  # a higher score passes; None where no threshold holds
    false_accept: float | None  # the most that a stranger's chance can be, on such recordings
    basis: str


class Candidate(NamedTuple):
    """Someone in the gallery, and how like them the walk is."""

    subject: str
    score: float  # higher is more alike


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A decision, with what would settle it if it is `undecided`."""

    decision: Decision
    threshold: Threshold
    remedy: str | None = None
    warnings: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """The fields that --json prints."""
        score, false_accept, basis = dataclasses.astuple(self.threshold)
        fields = {"decision": self.decision, "threshold": score, "false_accept": false_accept}
        return fields | {"basis": basis, "remedy": self.remedy, "warnings": list(self.warnings)}

    def _reasons(self) -> list[str]:
        score = self.threshold.score
        opening = "No threshold" if score is None else f"Threshold {score:.3f}"
        remedy = [f"To settle it, {self.remedy}."] if self.remedy else []
        return [f"{opening}: {self.threshold.basis}.", *remedy, *self.warnings]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Identification(Verdict):
    """Who is walking. `subject` is None unless the decision is `match`."""

    candidates: list[Candidate]

    @property
    def subject(self) -> str | None:
        """The first candidate's name, if the decision is `match`."""
        return self.candidates[0].subject if self.decision == "match" else None

    def as_json(self) -> dict[str, Any]:
        """The fields that --json prints."""
        candidates = [candidate._asdict() for candidate in self.candidates]
        return {"subject": self.subject, "candidates": candidates} | super().as_json()

    def __str__(self) -> str:
        answer = self.subject or ("unknown" if self.decision == "no match" else "undecided")
        ranks = enumerate(self.candidates, 1)
        ranked = [f"{rank}. {name}  {score:.3f}" for rank, (name, score) in ranks]
        return "\n  ".join([answer, *ranked, *self._reasons()])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Verification(Verdict):
    """Whether a walk is of the person claimed. `match` is true only for the decision `match`."""

    score: float

    @property
    def match(self) -> bool:
        """Whether the decision is `match`."""
        return self.decision == "match"

    def as_json(self) -> dict[str, Any]:
        """The fields that --json prints."""
        return {"match": self.match, "score": self.score} | super().as_json()

    def __str__(self) -> str:
        return "\n".join([f"{self.decision}, score {self.score:.3f}", *self._reasons()])
