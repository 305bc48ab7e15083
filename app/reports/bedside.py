"""The report of a guided bedside session."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from ...calibration.finding import Finding
from ..session.bedside.form import Form
from ..session.store.attempt import Attempt
from ..session.updates import Step
from .attempts import plot_attempts, replication
from .finding import finding_section
from .page import write_page
from .session import SessionSummary, session_context


@dataclass(frozen=True)
class Signature:
    by: str
    """Initials or a staff code."""
    reading: str
    time: datetime


def write_bedside_report(
    path: Path,
    summary: SessionSummary,
    form: Form,
    finding: Finding | None,
    steps: Sequence[Step] = (),
    attempts: Sequence[Attempt] = (),
    signature: Signature | None = None,
    started: datetime | None = None,
) -> None:
    """Write one HTML file that prints on a few pages.

    `attempts` are the patient's earlier sessions, without this one. `started` is when this one began; by
    default it is taken to have just ended. Without a `finding` the session is reported as not interpretable.
    """
    started = started or datetime.now().astimezone() - timedelta(seconds=summary.duration or 0)
    today = Attempt.of(started, form, finding)
    every = [*sorted(attempts, key=lambda attempt: attempt.started.timestamp()), today]
    write_page(
        path,
        "bedside.html",
        **session_context(summary),
        form=form,
        finding=finding,
        evidence=finding_section(finding) if finding else "",
        steps=[step for step in steps if step.key not in ("form", "report")],
        today=today,
        attempts=every,
        attempts_figure=plot_attempts(every),
        replication=replication(every),
        signature=signature,
    )
