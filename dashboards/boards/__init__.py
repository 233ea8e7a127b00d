"""The dashboards, one a module."""

from dashboards.boards import benchmark, evalsets, health, overview, usage

BOARDS = [overview.BOARD, benchmark.BOARD, evalsets.BOARD, usage.BOARD, health.BOARD]
