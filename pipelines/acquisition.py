"""Count sessions by channel and by campaign, and the visitors who come back each week."""

from .cli import terminal
from .cli.command import Command, Job, Outcome, Published, from_flags
from .cli.flags import SESSION
from .cli.main import run_command
from .cli.tables import show_table, tell_of_more

_ROWS_SHOWN = 10


def _build(job: Job) -> Outcome:
    from beamlogs.analysis.acquisition import AcquisitionStep

    count = from_flags(job.settings, AcquisitionStep)
    logs, sessions = job.read_sessions(masked=False, tells_returning=True)
    tables = count.on(sessions)

    def show(published: Published) -> None:
        for name in tables:
            if (table := published.table(name, _ROWS_SHOWN)).height:
                show_table(table)
                tell_of_more(published.count(name) - table.height, "--output DIR writes")
                terminal.show()
        if job.sites and not job.settings.site:
            terminal.say(f"The site seems to be {', '.join(job.sites)}. If it is not, give --site.")

    return Outcome(logs, tables, show)


COMMAND = Command("acquisition", __doc__, SESSION, _build, prints=True)

if __name__ == "__main__":
    raise SystemExit(run_command(COMMAND))
