"""`driftline forget`"""

from typing import Annotated, Any

import typer

from driftline.cli.target import Target, with_target
from driftline.errors import InputError

_PLACES = {"private": "the eval set", "examples": "the examples", "anchors": "the anchors"}


def _ids(flag: str) -> Any:
    return typer.Option(flag, metavar="ID", help="As the traces gave it. May be repeated.")


@with_target
def command(
    target: Target,
    users: Annotated[list[str] | None, _ids("--user")] = None,
    conversations: Annotated[list[str] | None, _ids("--conversation")] = None,
    traces: Annotated[list[str] | None, _ids("--trace")] = None,
) -> None:
    """Remove a user's, conversation's or trace's text from the data folder, for good.

    `--trace` also takes an item's or a candidate's id. It returns once the store has been rewritten without
    the text; other work on the store waits meanwhile. That needs room for one copy. Without it, or after a
    crash, the text is hidden but still in the file: the command fails, the status says so, and a service
    tries again every ten seconds.
    """
    from driftline.cli.terminal import print_json
    from driftline.evalsets.private.forgetting import Forgotten
    from driftline.reports import words

    body = {"users": users or [], "conversations": conversations or [], "traces": traces or []}
    if not any(body.values()):
        raise InputError("say what to forget, with --user, --conversation or --trace")
    # Rewriting a large store takes minutes.
    done = target.call(Forgotten, "POST", "/api/v1/forget", json=body, timeout=None)
    if done.unknown_entities:
        raise InputError(
            f"a trace was not found, and stored ids were redacted as {', '.join(done.unknown_entities)}, "
            "which this config doesn't find; use the config that stored them, or the id that the pages show"
        )
    if target.as_json:
        print_json(done)
        return
    if done.samples or done.candidates:
        print(f"removed the text of {done.samples} samples and {done.candidates} verified candidates")
    elif not (done.gaps or done.untraceable or done.under_other_keys):
        print("no stored text has this id; check its spelling, and that the hash key is the service's")
    for gap in done.gaps:
        place = f"version {gap.version} of {_PLACES[gap.kind]} of {gap.benchmark}"
        print(f"removed the text and left {gap.items} gaps in {place}")
    if done.untraceable:
        print(
            f"can't reach {words.count(done.untraceable, 'item')} by this id: they came in an export, which "
            "doesn't say whose they were. Find them with `driftline set export`, and name them with --trace"
        )
    if done.under_other_keys:
        print(
            f"can't reach {words.count(done.under_other_keys, 'sample')} by this id, nor the items made of "
            "them: they were stored under another hash key. Start `driftline serve` with that one, and "
            "forget again"
        )
    if done.runs:
        print(f"deleted {done.runs} runs whose prompts held a forgotten example")
    print("text that comes with this id from now on is not stored")
