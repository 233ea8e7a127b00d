"""Tells the demo's story on a terminal."""

from rich.progress import Progress

from driftline.cli.report import print_benchmark
from driftline.cli.terminal import console, progress_bars
from driftline.drift.views import BenchmarkView


class TerminalNarrator:
    def __init__(self) -> None:
        self._out = console()
        self._bars: Progress | None = None

    def say(self, text: str) -> None:
        self._out.print(f"\n{text}", style="bold cyan")

    def show(self, name: str, view: BenchmarkView) -> None:
        print_benchmark(self._out, name, view)

    def progress(self, what: str, share: float) -> None:
        if self._bars is None:
            self._bars = progress_bars()
            self._bars.add_task(what, total=1)
            self._bars.start()
        self._bars.update(self._bars.task_ids[0], completed=share)
        if share >= 1:
            self.close()

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
            self._bars = None
