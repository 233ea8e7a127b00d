"""Pure mathematics: no I/O and no clock. docs/drift.md has the method."""
