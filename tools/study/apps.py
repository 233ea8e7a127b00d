"""Simulated RAG apps and agents over real questions. The retriever is real TF-IDF; the answers are drawn.

Each writes its traces in another shape. `state` is what befalls one request: usual, wrong documents, no
documents, a failing tool, an edited prompt, or a raised temperature.
"""

import csv
import json
import random
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.support.data import shared

USUAL, WRONG, NONE, FAILING, EDITED, HOT = STATES = range(6)

_RULES = (
    "You are the assistant of a help desk. Be brief and polite.\nAnswer only from what is given below.",
    "You are the assistant of a help desk. Be brief and polite.\nGuess if you must, and always sound sure.",
)
_TOOLS = {"card": "card_status", "transfer": "find_transfer", "payment": "list_payments"}
_CHANCE = {USUAL: 0.9, WRONG: 0.15, NONE: 0.1, FAILING: 0.15, EDITED: 0.68, HOT: 0.68}


@dataclass(frozen=True, eq=False)
class Library:
    """Questions, passages, each question's right passage or -1, and the three that are found for it.

    The `new` questions have no passage, and nobody asks them until they become a new topic.
    """

    questions: list[str]
    passages: list[str]
    right: np.ndarray
    found: np.ndarray
    scores: np.ndarray

    @property
    def new(self):
        return np.flatnonzero(self.right < 0)


def _library(questions, passages, right):
    words = [[set(re.findall(r"\w+", text.lower())) for text in side] for side in (questions, passages)]
    columns = {word: n for n, word in enumerate(sorted(set().union(*words[0]) & set().union(*words[1])))}
    asked, held = (np.zeros((len(side), len(columns)), np.float32) for side in words)
    for matrix, side in zip((asked, held), words, strict=True):
        for row, own in zip(matrix, side, strict=True):
            row[[columns[word] for word in own if word in columns]] = 1
    rarity = np.log(len(passages) / held.sum(axis=0))
    asked, held = (
        m * rarity / (np.linalg.norm(m * rarity, axis=1, keepdims=True) + 1e-9) for m in (asked, held)
    )
    scores = (asked @ held.T).round(3)
    return Library(questions, passages, np.array(right), np.argsort(-scores, kind="stable")[:, :3], scores)


@cache
def _banking_rows():
    with shared("banking77/test.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


@cache
def bank(new):
    """An article for each of banking77's intents, of eight of its questions, but for those like `new`."""
    rows = _banking_rows()
    intents = sorted({intent for _, intent in rows if not re.search(new, intent)})
    articles = [
        f"{name.replace('_', ' ')}. " + " ".join([text for text, intent in rows if intent == name][:8])
        for name in intents
    ]
    right = [intents.index(intent) if intent in intents else -1 for _, intent in rows]
    return _library([text for text, _ in rows], [text.replace("?", ".") for text in articles], right)


@cache
def encyclopedia(new):
    """HaluEval's questions and passages, but for the passages of the questions like `new`."""
    rows = list(map(json.loads, shared("halueval/qa.jsonl").read_text(encoding="utf-8").splitlines()))
    kept = [n for n, row in enumerate(rows) if not re.search(new, row["question"])]
    places = {n: at for at, n in enumerate(kept)}
    right = [places.get(n, -1) for n in range(len(rows))]
    return _library([row["question"] for row in rows], [rows[n]["knowledge"] for n in kept], right)


@dataclass(frozen=True, eq=False)
class App:
    """`shape` makes a trace's fields from the rules, the question, the documents and the tool's step."""

    name: str
    library: Library
    shape: object
    agent: bool = False

    def chances(self, questions, states):
        """That a good model answers rightly. Without the right passage it seldom does."""
        library = self.library
        helped = (library.found == library.right[:, None]).any(axis=1)[questions]
        return np.minimum(np.array([_CHANCE[state] for state in STATES])[states], np.where(helped, 1, 0.2))

    def trace(self, question, state):
        """A native trace, without its id, time and answer."""
        library, text = self.library, self.library.questions[question]
        found = library.found[question].tolist()
        if state == WRONG:
            found = random.Random(question).sample(range(len(library.passages)), 3)
        documents = [
            {"id": f"kb-{n}", "text": library.passages[n], "score": float(library.scores[question, n])}
            for n in found
            if state != NONE
        ]
        name = next((tool for word, tool in _TOOLS.items() if word in text.lower()), "get_account")
        result = {"error": "upstream timed out"} if state == FAILING else {"id": question, "state": "open"}
        step = {"kind": "tool", "name": name, "input": {"customer": 7}, "output": result}
        params = {"temperature": 1.4 if state == HOT else 0.2}
        return self.shape(_RULES[state == EDITED], text, documents, step) | {"params": params}


def _turns(system, user):
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def _joined(documents):
    return "\n\n".join(document["text"] for document in documents)


def _request(rules, question, documents, step):
    prompt = _turns(f"{rules}\n\nDocuments:\n{_joined(documents)}", question)
    steps = [{"kind": "retrieval", "name": "kb", "input": question}, {"kind": "model", "messages": prompt}]
    return {"input": question, "documents": documents, "steps": steps}


def _unscored(rules, question, documents, step):
    listed = "".join(f"[{n}] {document['text']}\n" for n, document in enumerate(documents, 1))
    passages = [document["text"] for document in documents]
    return {"messages": _turns(rules, f"{question}\n\nSources:\n{listed}"), "documents": passages}


def _in_system(rules, question, documents, step):
    return {"messages": _turns(f"{rules}\n\n{_joined(documents)}", question)}


def _in_turn(rules, question, documents, step):
    return {"input": f"{rules}\n\n{_joined(documents)}\n\nQuestion: {question}\nHelpful answer:"}


def _agent(rules, question, documents, step):
    request = _request(rules, question, documents, step)
    return request | {"steps": [step, *request["steps"]]}


def _agent_call(rules, question, documents, step):
    call = {"id": "c1", "type": "function", "function": {"name": step["name"], "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "c1", "content": json.dumps(step["output"])}
    turns = [*_turns(rules, question), {"role": "assistant", "content": "", "tool_calls": [call]}, result]
    return {"messages": turns, "documents": documents}


@cache
def apps():
    return (
        App("RAG requests with scores", bank("top_up|topping"), _request),
        App(
            "RAG calls with unscored `documents`", encyclopedia(r"\b(?:band|album|song|singer)\b"), _unscored
        ),
        App("RAG calls, documents only in the system prompt", bank("exchange|currenc"), _in_system),
        App("RAG calls, documents only in the user's turn", encyclopedia(r"\b(?:film|movie)\b"), _in_turn),
        App("an agent's requests", bank("verif|identity"), _agent, agent=True),
        App("an agent's last calls", bank("cash|atm"), _agent_call, agent=True),
    )
