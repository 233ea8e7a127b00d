"""Traffic made by putting public data sets into prompt templates. `truth` names each trace's template."""

import csv
import json
import random
from functools import cache

from tests.support.data import START, shared


def _rows(name):
    return [json.loads(line) for line in shared(name).read_text(encoding="utf-8").splitlines() if line]


@cache
def texts(name):
    if name == "banking":
        with shared("banking77/test.csv").open(encoding="utf-8") as file:
            return [row["text"] for row in csv.DictReader(file)]
    if name == "mmlu":
        return [
            "\n".join(
                [row["question"], *(f"{a}. {o}" for a, o in zip("ABCDEFGHIJ", row["options"], strict=False))]
            )
            for row in _rows("mmlu-pro/Mistral-7B-Instruct-v0.1.jsonl")
        ]
    if name == "bfcl":
        rows = _rows("bfcl/BFCL_v4_simple_python.json") + _rows("bfcl/BFCL_v4_parallel.json")
        return [row["question"][0][-1]["content"] for row in rows]
    if name == "llmbar":
        return [row["input"] for row in json.loads(shared("llmbar/natural-gpt-4.json").read_bytes())]
    if name == "prime":
        return [row["input"].split()[1] for row in _rows("llmdrift/prime-gpt-4.jsonl")]
    return [row["full_text"] for row in _rows(f"pii/{name}.jsonl")]


def mix(templates, size=200, seed=0):
    """`templates` maps a name to a data set, a system prompt, a user message and, maybe, a count."""
    rng, traces = random.Random(seed), []
    for truth, (data, system, user, *count) in templates.items():
        pool = texts(data)
        for text in rng.sample(pool, min(len(pool), *count or [size])):
            values = {
                "x": text,
                "y": rng.choice(texts("banking")),
                "n": rng.randrange(10**6),
                "day": rng.choice(["Monday 4 May", "Friday 12 June"]),
                "language": rng.choice(["French", "German", "Brazilian Portuguese", "Polish"]),
                "passages": "\n".join(rng.sample(texts("bfcl")[:12], 3)),
            }
            messages = [{"role": "system", "content": system.format(**values)}] if system else []
            messages.append({"role": "user", "content": user.format(**values)})
            traces.append({"messages": messages, "output": "ok", "truth": truth})
    rng.shuffle(traces)
    return [t | {"id": f"t{n}", "time": START + 60 * n, "user": f"u{n % 97}"} for n, t in enumerate(traces)]


ACME = "You are Acme's assistant. Today is {day}. Be brief, and never make up facts."
FOOTER = "\n\nRespond only with valid JSON and nothing else."

MIXES = {
    "five data sets": {
        "intent": ("banking", "You route messages for a bank.", "Customer message: {x}\nName the intent."),
        "exam": ("mmlu", "", "{x}\n\nThink step by step, then give the letter of the right option."),
        "tools": ("bfcl", ACME, "Pick the function that serves this request: {x}"),
        "scrub": ("english", ACME, "Ticket {n}\n---\n{x}\n---\nList the personal data in the text above."),
        "prime": ("prime", "", "Is {x} a prime number? Answer yes or no."),
    },
    "terse": {
        "qa": ("mmlu", "", "Q: {x}\nA:"),
        "tldr": ("russian", "", "{x}\n\nTL;DR:", 40),
        "fix": ("english", "", "Proofread: {x}"),
        "brief": ("bfcl", "", "{x} Answer briefly."),
        "prime": ("prime", "", "Is {x} a prime number?"),
        "chat": ("banking", "", "{x}", 600),
    },
    "one system prompt": {
        "a": ("mmlu", ACME, "Answer the following question.\n{x}"),
        "b": ("bfcl", ACME, "{x}\nWhich tool should be called?"),
        "c": ("english", ACME, "Translate the text below into {language}, keeping names as they are.\n{x}"),
        "d": ("llmbar", ACME, "<task>{x}</task>\nRate how hard the task is."),
        "chat": ("banking", ACME, "{x}", 500),
    },
    "only system prompts": {
        "a": ("mmlu", "You are a tutor.", "{x}"),
        "b": ("bfcl", "You are a dispatcher.", "{x}"),
        "c": ("english", "Remove personal data from the user's text.", "{x}"),
        "d": ("russian", "Выпиши все имена и названия из текста.", "{x}", 40),
        "e": ("banking", "Support agent for customer {n}. Reply in {language}.", "{x}"),
    },
    "shared footer, uneven": {
        "a": ("banking", "", "Classify the intent of: {x}" + FOOTER, 1000),
        "b": ("bfcl", "", "Extract the arguments from: {x}" + FOOTER, 60),
        "c": ("english", "", "{x}\nFind every name above." + FOOTER, 15),
        "d": ("mmlu", "", "{x}\n请从以上选项中选出正确答案。", 100),
        "e": ("llmbar", "", "{x}\nIs that request related to this one?\n{y}"),
    },
    "variables in the system prompt": {
        "rag": ("banking", "", "Use these passages to answer.\n{passages}\nQuestion: {x}"),
        "doc": ("mmlu", "Answer from this document only:\n{x}", "{y}"),
        "first": ("english", "{x}\nThe above is the customer's file. Help them.", "{y}"),
        "to": ("bfcl", "", "Translate into {language}: {x}"),
    },
    "passages in a shared system prompt": {
        "ask": ("banking", "Help the customer, using:\n{passages}", "Answer this question: {x}"),
        "draft": ("english", "Help the customer, using:\n{passages}", "{x}\nDraft an e-mail about it."),
        "other": ("mmlu", "", "Give the letter only.\n{x}"),
    },
    "shared preamble": {
        "a": ("banking", "", ACME + "\nTask: name the intent.\nInput: {x}" + FOOTER),
        "b": ("mmlu", "", ACME + "\nTask: choose the right option.\nInput: {x}" + FOOTER),
        "c": ("llmbar", "", ACME + "\nTask: say whether this is safe to do.\nInput: {x}" + FOOTER),
        "d": ("english", ACME + " You find people's names.", "{x}"),
        "e": ("bfcl", ACME + " You turn requests into function calls.", "{x}"),
    },
    "crossed": {
        "a1": ("banking", "You work for the bank's front desk.", "Summarize this in one line: {x}"),
        "a2": ("banking", "You work for the bank's front desk.", "Write a polite reply to: {x}"),
        "b1": ("banking", "Audit mode: note any legal risk.", "Summarize this in one line: {x}"),
        "b2": ("banking", "Audit mode: note any legal risk.", "Write a polite reply to: {x}"),
        "none": ("banking", "", "Summarize this in one line: {x}"),
    },
}
