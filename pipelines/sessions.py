"""Join each visitor's requests into sessions."""

from .cli.command import Command, Job, Outcome
from .cli.flags import SESSION, STREAM
from .cli.main import run_command


def _build(job: Job) -> Outcome:
    logs, sessions = job.read_sessions(tells_returning=True)
    shown = ["start", "visitor", "duration_s", "hits", "entry_page", "exit_page"]
    return Outcome(logs, {"sessions": sessions}, lambda out: out.show_rows("sessions", shown))


COMMAND = Command("sessions", __doc__, (*SESSION, *STREAM), _build)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
