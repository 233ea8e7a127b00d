"""Divides prompts by template.

People repeat themselves too ("which of the following"), so shared wording counts as a template only when
it is long, set apart as an instruction is, or in much of the traffic. The widest template is taken out
first, and then searched for narrower ones, as under a system prompt that several tasks share.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from driftline.tasks.wording import END, FEWEST_PROMPTS, START, Corpus, Run

MAX_TEMPLATES = 100

_BRIEF, _LONG = 6, 8  # words
_DEEPEST = 4
_MARKUP = frozenset(":：<>#{}|`*")
_STOPS = frozenset(".?!。？！")


def find_templates(corpus: Corpus) -> list[int]:
    """Disjoint sets of prompts, one for each template, largest first."""
    found: list[int] = []
    left = corpus.everything
    # Prompts that shared a phrase with a template by chance come back, and get a second look.
    for _ in range(2):
        for prompts in _peel(corpus, left, 0):
            found += _divide(corpus, prompts, 1)
        left = corpus.everything & ~sum(found)
    return sorted(_merged(corpus, found), key=lambda prompts: (-prompts.bit_count(), prompts))[:MAX_TEMPLATES]


def frames_user_text(runs: Sequence[Run]) -> bool:
    """Whether the wording reaches into the user's message, which a person then didn't type."""
    in_user = [run for run in runs if not run.system]
    return (
        sum(run.words for run in in_user) >= 3
        or _wraps([run for run in in_user if run.words])
        or any(
            _is_label(run)
            or _is_sentence(run)
            or (START in run.tokens and sum(map(str.isalpha, run.tokens)) >= 2)
            for run in in_user
        )
    )


def _merged(corpus: Corpus, templates: Sequence[int]) -> list[int]:
    """Join three or more that start alike and differ in a word or two, like "Translate into French:"."""
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for prompts in templates:
        openings = (run.tokens[:4] for run in corpus.runs(prompts) if not run.system and START in run.tokens)
        alike[tuple(next(openings, ()))].append(prompts)
    found = []
    for opening, siblings in alike.items():
        own = ([run for run in corpus.runs(prompts, sum(siblings)) if run.own] for prompts in siblings)
        variable = all(sum(run.own for run in runs) <= 2 and not any(r.system for r in runs) for runs in own)
        found += (
            [sum(siblings)]
            if sum(map(str.isalpha, opening)) == 2 and len(siblings) > 2 and variable
            else siblings
        )
    return found


def _divide(corpus: Corpus, prompts: int, depth: int) -> list[int]:
    runs = corpus.runs(prompts)
    words, size = sum(run.words for run in runs), prompts.bit_count()
    parts = _peel(corpus, prompts, prompts) if depth < _DEEPEST else []
    covered = sum(parts).bit_count() >= 0.9 * size
    if frames_user_text(runs) and not (covered and (len(parts) > 1 or words < _LONG)):
        # What only some prompts add is part of the variable text, unless it outweighs the template.
        parts = [
            p for p in parts if p.bit_count() >= 0.1 * size and _outweighs(corpus.runs(p, prompts), runs)
        ]
    elif not covered:
        parts = [p for p in parts if p.bit_count() >= 0.1 * size or _adds_to_user(corpus.runs(p, prompts))]
    if not parts:
        return [prompts]
    found = [template for part in parts for template in _divide(corpus, part, depth + 1)]
    rest = prompts & ~sum(found)
    if rest.bit_count() >= FEWEST_PROMPTS and _is_template(corpus.runs(rest), 0.0, nested=False):
        found.append(rest)
    return found


def _adds_to_user(part: Sequence[Run]) -> bool:
    return any(run.own and not run.system for run in part)


def _outweighs(part: Sequence[Run], whole: Sequence[Run]) -> bool:
    if not any(run.system for run in whole) and any(run.system for run in part):
        return True
    return sum(run.own for run in part) >= max(_LONG, sum(run.words for run in whole if not run.system))


def _is_placed(runs: Sequence[Run], triples: int, *, framed: bool) -> bool:
    """A narrower template's wording has its place, and is in no sibling. A retrieved passage has neither."""
    own = sum(run.own for run in runs)
    if own >= _LONG and triples < own / 4:
        return False
    return any(
        START in run.tokens or END in run.tokens or run.own < run.words or not (framed or run.system)
        for run in runs
        if run.own
    )


def _peel(corpus: Corpus, left: int, parent: int) -> list[int]:
    """Take templates out of `left` one by one. Wording that all of `parent` shares doesn't count."""
    runs_of = cache(lambda prompts: corpus.runs(prompts, parent))
    found: list[int] = []
    sets, inherited = corpus.sets, corpus.runs(parent) if parent else []
    framed = frames_user_text(inherited)
    # "You are a" is no template yet, so what follows it may be as rare as any template.
    settled = (
        framed
        or sum(run.words for run in inherited) >= _BRIEF
        or any(END in r.tokens for r in inherited if r.system)
    )
    while len(found) < MAX_TEMPLATES and (size := left.bit_count()) >= FEWEST_PROMPTS:
        wider, sets = sets, Counter()
        for prompts, triples in wider.items():
            if (prompts := prompts & left).bit_count() >= FEWEST_PROMPTS:
                sets[prompts] += triples
        weights = {}
        for prompts, triples in sets.items():
            count = prompts.bit_count()
            if prompts == parent or not _is_frequent(count, size, triples, nested=settled):
                continue
            runs = runs_of(prompts)
            if parent and not _is_placed(runs, triples, framed=framed):
                continue
            if _is_template(runs, count / size, nested=bool(parent)) or (
                not framed and _is_set_phrase(runs, count, triples)
            ):
                # Long texts share many words by chance, but few that no other text has.
                weights[prompts] = count * min(1 + sum(run.own for run in runs), triples + 2)
        if not weights:
            break
        best = max(weights, key=lambda prompts: (weights[prompts], prompts))
        around = (p for p in weights if (p & best).bit_count() >= 0.9 * best.bit_count())
        widest = max(around, key=lambda p: (p.bit_count(), p))
        # Prompts of another template may happen to quote a few words of this one.
        others = (p for p in weights if not p & best and p & ~widest)
        if widest.bit_count() < 1.25 * best.bit_count() and any(p & widest == widest & ~best for p in others):
            widest = best
        found.append(widest)
        left &= ~widest
    return found


def _is_frequent(count: int, among: int, triples: int, *, nested: bool) -> bool:
    if count >= 0.05 * among:
        return True
    if nested:
        return count >= 25 and triples >= _LONG
    return count >= 2 * FEWEST_PROMPTS and (count >= 0.01 * among or triples >= 3)


def _is_template(runs: Sequence[Run], share: float, *, nested: bool) -> bool:
    own, longest = sum(run.own for run in runs), max((run.own for run in runs), default=0)
    if (own >= _LONG and longest >= 4) or (own >= 5 and share >= 0.15) or (own >= 3 and share >= 0.4):
        return True
    brief = sum(run.words for run in runs) < _BRIEF
    for run in runs:
        # One or two new words in a sentence are a variable, like a language or a plan.
        if not run.tokens or (run.own < min(3, run.words) and not (run.system and brief and run.own)):
            continue
        if (
            run.system
            and run.own
            and run.tokens[0] == START
            and (not nested or brief or run.own == run.words > 1)
        ):
            return True
        if (_is_label(run) and (run.own or not nested)) or (_is_sentence(run) and share >= 0.05):
            return True
    return False


def _is_set_phrase(runs: Sequence[Run], count: int, triples: int) -> bool:
    """A few words that always come together, where people's own phrases branch at every word."""
    if count < 2 * FEWEST_PROMPTS or triples < 3:
        return False
    worded = [run for run in runs if run.own and not run.system]
    return _wraps(worded) or any(run.own >= (2 if START in run.tokens else 4) for run in worded)


def _wraps(runs: Sequence[Run]) -> bool:
    """Words at both ends of the user's message, with the variable part between."""
    return len(runs) > 1 and START in runs[0].tokens and END in runs[-1].tokens


def _is_label(run: Run) -> bool:
    """Like "Summarize:" at the start of a message, or "Answer:" on its last line."""
    tokens = run.tokens
    if tokens[0] != START and tokens[-1] != END:
        return False
    marked = not _MARKUP.isdisjoint(tokens) or ("\n" in tokens and run.own >= 2)
    return marked and any(token.isalpha() for token in tokens)


def _is_sentence(run: Run) -> bool:
    """A whole sentence at the start or the end of a message."""
    tokens = run.tokens
    if run.own < 2:
        return False
    if tokens[0] == START:
        return not _STOPS.isdisjoint(tokens)
    return tokens[-1] == END and next(token for token in tokens if token.isalpha()).istitle()
