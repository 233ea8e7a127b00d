"""Turns a sample of calls into groups, each with a name and the selector that defines it."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from driftline.ingest.selectors import HAS_ALL, HAS_NONE
from driftline.tasks.calls import Call
from driftline.tasks.templates import find_templates, frames_user_text
from driftline.tasks.wording import FEWEST_PROMPTS, Corpus, Prompt, members, tokens_of, words_in

GAP = "{…}"
_PHRASE = 60  # characters
_SAFE_LENGTH = 16  # a shorter selector would soon match other traffic by chance
_CONSTANT_CALLS, _CONSTANT_SHARE = 20, 0.05
_FILLER = frozenset(
    re.findall(r"\w+", "a an and are as at be for in is it of on or please the this to you your")
)

Redact = Callable[[str], str]


@dataclass
class Group:
    """`framed` says that the user's message has fixed wording. `mixes` counts a named task's templates."""

    title: str
    source: str
    match: dict[str, list[str]]
    template: Prompt | None = None
    framed: bool = False
    mixes: int = 0


@dataclass
class _Template:
    shown: Prompt
    framed: bool
    phrases: list[str]
    inside: set[str]
    wanted: list[str] = field(default_factory=list)


def named_group(task: str, calls: Sequence[Call], redact: Redact) -> Group:
    templates, everything = _templates(calls, redact)
    large = [t for t in templates if len(t.inside) >= 0.1 * len(everything)]
    only = large[0] if len(large) == 1 and len(large[0].inside) >= 0.8 * len(everything) else None
    framed = sum(len(t.inside) for t in templates if t.framed) > len(everything) / 2
    return Group(task, "task", {"task": [task]}, only.shown if only else None, framed, len(large))


def template_groups(calls: Sequence[Call], redact: Redact) -> list[Group]:
    """One group for each template, and a last one for everything else."""
    templates, everything = _templates(calls, redact)
    for template in templates:
        template.wanted = _narrowest(template.phrases, everything - template.inside)
    groups = []
    for template in templates:
        match = {HAS_ALL: template.wanted} | _keep_out(templates, template.inside, template.wanted)
        groups.append(Group(_title(template, templates), "template", match, template.shown, template.framed))
    rest = everything.difference(*(template.inside for template in templates))
    title = "free-form" if calls[0].task == "default" else f"free-form {calls[0].task}"
    return [*groups, Group(title, "rest", _keep_out(templates, rest, []))]


def _templates(calls: Sequence[Call], redact: Redact) -> tuple[list[_Template], set[str]]:
    """The templates, and every distinct text that a selector would read."""
    texts: dict[Prompt, Counter[str]] = defaultdict(Counter)
    for call, prompt in zip(calls, _prompts(calls), strict=True):
        texts[prompt]["\n".join(call.parts)] += 1
    found = _learn(list(texts), texts, redact)
    # A prompt with no variable part, such as a probe's, is one distinct prompt however often it is sent.
    taken = {text for template in found for text in template.inside}
    left = {prompt: held.total() for prompt, held in texts.items() if taken.isdisjoint(held)}
    often = max(_CONSTANT_CALLS, _CONSTANT_SHARE * sum(left.values()))
    for prompt in (prompt for prompt, count in left.items() if count >= often):
        found += _learn([prompt] * FEWEST_PROMPTS, texts, redact)
    return found, {text for held in texts.values() for text in held}


def _prompts(calls: Sequence[Call]) -> list[Prompt]:
    """The text to learn from. A conversation repeats its opening in each turn, so that counts once.

    An opening that many calls follow differently at the same turn is a greeting or a worked example,
    and the last message is the one that matters.
    """
    endings: dict[tuple[str, str, int], set[str]] = defaultdict(set)
    for call in calls:
        endings[*call.parts[:2], call.turns].add(call.parts[2])
    depths = Counter(key[:2] for key in endings)
    prompts = []
    for call in calls:
        system, first, last = call.parts
        if len(endings[system, first, call.turns]) < FEWEST_PROMPTS:
            prompts.append(Prompt(system, first))
        else:
            examples = call.turns > 2 and depths[system, first] == 1
            prompts.append(Prompt(system, f"{first}\n{last}" if examples else last))
    return prompts


def _learn(prompts: list[Prompt], texts: dict[Prompt, Counter[str]], redact: Redact) -> list[_Template]:
    corpus, found = Corpus(prompts), []
    for held in find_templates(corpus):
        own = [prompts[index] for index in members(held)]
        inside = {text for prompt in own for text in texts[prompt]}
        # Redacted whole, since a fragment may lack what shows it to be personal.
        example = min(own, key=lambda prompt: len(prompt.system) + len(prompt.user))
        system = corpus.pieces(redact(example.system), True, held)
        user = corpus.pieces(redact(example.user), False, held)
        lines = (line for piece in (*user, *system) if piece for line in piece.splitlines())
        cut = (
            p
            for line in lines
            for p in textwrap.wrap(line.strip(), _PHRASE, expand_tabs=False, replace_whitespace=False)
        )
        phrases = [p for p in dict.fromkeys(cut) if any(map(str.isalpha, p)) and _share(p, inside) >= 0.98]
        phrases = [p for p in phrases if words_in(tokens_of(p))] or phrases
        if phrases:
            shown = Prompt(_masked(system), _masked(user))
            found.append(_Template(shown, frames_user_text(corpus.runs(held)), phrases, inside))
    return found


def _masked(pieces: Sequence[str | None]) -> str:
    text = ""
    for piece in pieces:
        apart = text[-1:] not in "\n\"'([<" and (piece or GAP)[0] not in "\n\"'.,:;?!)]>"
        text += " " * apart + (piece or GAP)
    return text


def _share(phrase: str, texts: set[str]) -> float:
    return sum(phrase in text for text in texts) / max(1, len(texts))


def _narrowest(phrases: list[str], outside: set[str]) -> list[str]:
    """Few phrases that together are in as few other prompts as can be."""
    phrases = sorted(phrases, key=lambda phrase: len(phrase) < _SAFE_LENGTH)
    chosen: list[str] = []
    while phrases and len(chosen) < 4:
        best, fewest = phrases[0], outside
        for phrase in phrases:
            if len(hits := {text for text in outside if phrase in text}) < len(fewest):
                best, fewest = phrase, hits
            if not fewest:
                break
        if len(fewest) == len(outside) and sum(map(len, chosen)) >= _SAFE_LENGTH:
            break
        chosen.append(best)
        phrases.remove(best)
        outside = fewest
    return chosen


def _keep_out(templates: Sequence[_Template], inside: set[str], wanted: list[str]) -> dict[str, list[str]]:
    """A phrase of each other template whose prompts `wanted` would let in."""
    unwanted: list[str] = []
    for other in templates:
        if other.inside is inside or not any(
            all(p in text for p in wanted) and not any(p in text for p in unwanted) for text in other.inside
        ):
            continue
        phrase = min([*other.wanted, *other.phrases[:8]], key=lambda p: _share(p, inside))
        if not wanted or _share(phrase, inside) <= 0.2:
            unwanted.append(phrase)
    return {HAS_NONE: unwanted} if unwanted else {}


def _title(template: _Template, templates: Sequence[_Template]) -> str:
    """The first words that are the template's own."""
    shared = {phrase for other in templates if other is not template for phrase in other.phrases}
    text = " ".join(sorted(template.phrases, key=lambda p: (p in shared, len(p) < _SAFE_LENGTH)))
    words = [word for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in _FILLER]
    return "-".join(words[:3]) or "template"
