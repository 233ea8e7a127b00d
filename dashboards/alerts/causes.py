"""What to do about each cause of drift: in a line for the alert, and in full for its runbook."""

ADVICE = {
    "served": "The served model now does worse on the same frozen prompts. Pin or roll back the model.",
    "release": "A new model name, release or prompt scores lower than the old one. Roll it back.",
    "retrieval": "Familiar questions get no documents, or worse ones. Look at the index and the retriever.",
    "tool": "A tool fails or finds nothing more often. The incident names it; look at the service behind it.",
    "judge": "The judge now scores the same stored answers differently. Pin the judge.",
    "control": "A control now answers the same frozen prompts differently. Restore its pin.",
    "traffic": "The questions have changed. The incident names the topics that grew.",
    "unexplained": "No test found the cause. Look at what the application adds to its prompts.",
    "unverified": "No anchors could test the cause. Look at what changed when the fall began.",
    "diagnosing": "The fall is confirmed, and the search for its cause is running.",
}

RUNBOOKS = {
    "served": """
    The served model answers the anchors worse than it did. Old and new answers were both judged just now,
    so neither the judge nor your traffic explains it.

    1. Look at what answers under that name: an alias that the provider moved, or new weights, quantisation or
       serving settings of your own.
    2. Pin the earlier snapshot, roll the server back, or move traffic to another model.
    3. If a provider changed a dated snapshot, send them the time and the size of the change.
    """,
    "release": """
    Scores fell with a new model name, `release` attribute, prompt, setting or limit on a chat's history, or
    [a canary](causes.md#canaries) scores lower than the version beside it. `driftline status` shows the
    field, from what and to what, and an edited prompt's diff.

    1. Roll that change back, or stop its rollout. If a history of 0 came with no deployment, look at the
       store that keeps the chats.
    2. If the change is meant and the evaluator is out of date (a new answer format, say), change the
       evaluator. That starts a new series.

    Unless it is a canary, this is a match in time, and another change in the same deployment may be the real
    one. If a canary is meant to get harder questions, `accept` it.
    """,
    "retrieval": """
    Questions like the earlier ones now get no documents, or worse ones, and the fall sits in those requests.
    The incident says which sign grew: "no documents in 41% of requests, from 2%".

    1. Look at what changed when the fall began: a rebuilt or half-filled index, another embedding model, a
       filter, access rights.
    2. Open a failed sample, and run its question against the index by hand.
    """,
    "tool": """
    A tool fails, finds nothing, or gives unrelated results more often than it did, on questions like the
    earlier ones. The incident names it.

    1. Read its error in a failed sample, and look at the service behind it: an outage, an expired key, a
       changed schema.
    2. If the errors are about its arguments, the model may be calling it badly. Look for `served` or
       `release` among the causes.
    """,
    "judge": """
    The judge gives the same stored answers other scores than it did, or its pin broke. This evaluator's
    scores can't be compared across the change. Users see no difference, unless another cause is named too.

    1. Point the judge's model at a dated snapshot, or restore the server's earlier version.
    2. If the old judge is gone, check the new one against people's labels, then accept the incident, and run
       `driftline pins --reset MODEL`.
    """,
    "control": """
    A control answers the anchors differently, or its pin broke. Users never see its answers, but it is no
    longer a fixed point: distrust the gap, and any `traffic` finding.

    1. `driftline pins` says what changed. Restore the earlier model.
    2. If you can't, name another under `controls`. It starts a series of its own.
    """,
    "traffic": """
    Users ask other things than they did. If their scores fell, they do get worse answers, and no rollback
    will help.

    1. Read the topics that grew, and their samples, on the incident's page. A new topic may only lack
       documents. If none is named, the questions are harder in the same words: look for a slice that moved,
       or a new customer or bot.
    2. Give the new traffic a benchmark or a slice of its own, or improve the product for it.
    3. Accept the incident if this is the new mix.
    """,
    "unexplained": """
    The fall is [no passing spell](drift.md#severity), the models answer the anchors as before, and no
    release, document, tool or change of questions explains it. Anchors replay frozen prompts, so they miss
    whatever builds a prompt today, and any topic that they don't cover.

    1. If a control fell too, look at what the application adds to its prompts: stale documents and wrong tool
       results show no sign. Otherwise look at gateways and settings.
    2. Read traces from the one that the incident names, in the slice that fell.
    3. Put a `release` attribute on your traces, so that the next deployment is named.
    4. If it comes each night or weekend, don't accept it: [it stops alerting](drift.md#severity) by itself.
    """,
    "unverified": """
    The fall is [no passing spell](drift.md#severity), and its cause [could not be tested](causes.md).
    `driftline status` says what the anchors lack, or which model is down.

    1. Treat it as real, and follow the steps for `unexplained`. Ask the provider too.
    2. If `served` is set, run `driftline check`, and look at that model's budget.
    3. If it isn't, set it, so that the next incident has a cause.
    """,
    "diagnosing": """
    The fall is confirmed and the anchors are being run. The cause will appear on this same alert, which
    becomes a page if the cause and the size call for one. Meanwhile, look at what was deployed when the fall
    began.
    """,
}
