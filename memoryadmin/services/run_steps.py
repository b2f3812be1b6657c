"""Working through a run in short transactions. Each step is safe to repeat, and to take in two processes at once."""

from collections.abc import Callable

from memoryadmin.models import Run
from memoryadmin.services import failures, limits, run_acts, run_plan, run_state, run_undo
from memoryadmin.store import database

State = Run.State


def advance(run_id: int, progress: Callable[[Run], None] = lambda run: None) -> None:
    """Until it ends or needs a decision. After a failure it is as it was, with the cause, to be taken up again."""
    steps = {State.PLANNING: run_plan.step, State.ACTIVE: run_acts.step, State.UNDOING: run_undo.step}
    try:
        while (run := Run.objects.filter(pk=run_id).first()) and run.is_working:
            progress(run)
            try:
                with limits.applied(limits.Limit.of(run.namespaces)):
                    steps[State(run.state)](run)
            except (run_state.Overtaken, database.Contended):
                continue
    except Exception as error:
        message = failures.for_the_record(error)
        Run.objects.filter(pk=run_id).update(error=message)
        if not failures.explain(error):
            raise
