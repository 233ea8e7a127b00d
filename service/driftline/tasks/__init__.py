"""Groups traces into tasks and ranks them, to choose which deserve a micro-benchmark."""

from driftline.tasks.ranking import Ranking, Task, rank_tasks

__all__ = ["Ranking", "Task", "rank_tasks"]
