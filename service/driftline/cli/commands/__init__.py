"""One module a command, named as the command is. Each has a `command`: a function, or a Typer group.

Heavy imports stay inside the functions, so that `--help` is quick.
"""
