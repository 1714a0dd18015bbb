"""The progress bar for long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta


@contextmanager
def progress_bar(label: str, total: int, show: bool | None = None) -> Iterator[Callable[..., None]]:
    """Gives `advance(count=1, status="", seconds_left=None)`. By default it shows only in a terminal or a
    notebook. Without `seconds_left`, the time left is worked out from the counts.
    """
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TextColumn
    from rich.text import Text

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter if show is None else show):
        yield lambda count=1, status="", seconds_left=None: None
        return

    class TimeLeft(ProgressColumn):
        def render(self, task: Task) -> Text:
            if task.finished_time is not None:
                return Text(f"took {timedelta(seconds=round(task.finished_time))}")
            left = task.time_remaining if task.fields["left"] is None else task.fields["left"]
            return Text("" if left is None else f"{timedelta(seconds=round(left))} left")

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeLeft(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(*columns, console=console, transient=console.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total, status="", left=None)
        yield lambda count=1, status="", seconds_left=None: bar.update(
            task, advance=count, status=status, left=seconds_left
        )
