"""Suspects that are no single term: classes whose members are each rare, groups of near-synonyms, and style."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse, special, stats

from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.meaning import Embed
from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.data.example import Example
from cadcon_plugin.models.expert import new_regression
from cadcon_plugin.text.form import FORM, measure_form
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.neighbours import place_key
from cadcon_plugin.text.terms import CLASSES, OR, STYLE, TermFinder
from cadcon_plugin.text.words import Word, match_case, splice

LISTED_STRENGTH = 0.01
_FEWEST_TEXTS = 20
_MOST_MEMBERS = 1500
_MOST_WORDS = 2500
# The mean cosine within a group: loose ones first, and then close ones.
_ALIKE = (0.4, 0.55)
_GROUP_SIZES = range(3, 21)


def find_classes(corpus: Corpus, embed: Embed | None, keep: Iterable[str]) -> Iterator[Shortcut]:
    """A class is suspect if having a member, or which one, foretells the label of texts that were held out."""
    from sklearn.linear_model import LogisticRegression

    corpus.find(CLASSES, keep)
    for term in CLASSES:
        holds = corpus.holds(term)
        if holds.sum() < _FEWEST_TEXTS:
            continue
        found = [(row, place_key(corpus.words[row], place)) for row, place in corpus.places(term)]
        members = [member for member, _ in Counter(member for _, member in found).most_common(_MOST_MEMBERS)]
        number = {member: index for index, member in enumerate(members)}
        cells = np.array(sorted({(row, number[member]) for row, member in found if member in number})).T
        has = sparse.csr_array((np.ones(cells.shape[1]), tuple(cells)), shape=(len(holds), len(members)))
        blocks = [sparse.csr_array(holds[:, None] * 1.0), has]
        if embed and term in ("(names)", "(hashtags)"):
            vectors = embed([member.lstrip("#") for member in members])
            blocks.append(sparse.csr_array(has @ (vectors - vectors.mean(0))))
        features = sparse.csr_matrix(sparse.hstack(blocks))
        strength, lift = corpus.foretold(features, LogisticRegression(C=0.5, max_iter=300))
        if strength >= LISTED_STRENGTH:
            telling = np.argsort(-(has.T @ lift[np.arange(len(holds)), corpus.targets]), kind="stable")[:5]
            yield replace(_foretelling(corpus, term, holds, strength, lift), related=[members[at] for at in telling])


def find_style(corpus: Corpus, telling: Iterable[str], anyway: bool) -> Iterator[Shortcut]:
    """The `telling` terms count as one plain word each, or a label whose cues are long words would seem a style."""
    finder = TermFinder(telling)

    def masked(example: Example, text: str, words: list[Word]) -> Example:
        hidden = {words[at] for place in finder.places(words) for at in range(place.first, place.stop)}
        change: Any = {
            corpus.field: splice(text, [(word.start, word.end, match_case("plain", word.text)) for word in hidden])
        }
        return replace(example, **change)

    form = np.array(list(map(measure_form, map(masked, corpus.examples, corpus.texts, corpus.words))))
    strength, lift = corpus.foretold(form, new_regression(0, then_form=True))
    if anyway or strength >= LISTED_STRENGTH:
        record = _foretelling(corpus, STYLE, np.ones(len(form), dtype=bool), strength, lift)
        own = corpus.targets == corpus.labels.index(record.label)
        gaps = (form[own].mean(0) - form[~own].mean(0)) / (form.std(0) + 1e-9)
        yield replace(record, related=[FORM[at][int(gaps[at] > 0)] for at in np.argsort(-abs(gaps))[:3]])


def _foretelling(corpus: Corpus, term: str, holds: np.ndarray, strength: float, lift: np.ndarray) -> Shortcut:
    """Its label is the one that it foretells best, and its texts are those that it points to that label."""
    gains = np.bincount(corpus.targets, lift[np.arange(len(lift)), corpus.targets] * holds) / np.sqrt(corpus.sizes)
    record = corpus.record(term, holds & (lift[:, gains.argmax()] > 0))
    z = float(np.sqrt(2 * len(lift) * strength * stats.entropy(corpus.sizes)))
    p_value = float(special.ndtr(-z))
    corrected = min(1.0, p_value * (len(CLASSES) + 1))
    return replace(record, strength=strength, z=z, p_value=p_value, p_corrected=corrected)


def find_synonyms(corpus: Corpus, embed: Embed) -> Iterator[Shortcut]:
    """Words are grouped by their meaning alone, so a group's tie to a label is a fair test."""
    from scipy.cluster.hierarchy import fcluster, linkage

    table = corpus.vocabulary
    common = np.argsort(-table.holds.sum(axis=0), kind="stable").tolist()
    columns = np.array(
        [at for at in common if len(table.terms[at]) > 2 and not is_grammar(table.terms[at])][:_MOST_WORDS]
    )
    if len(columns) < _GROUP_SIZES.start:
        return
    tree = linkage(embed([table.terms[at] for at in columns]), "average", "cosine")
    levels = [fcluster(tree, 1 - alike, "distance") for alike in _ALIKE]
    every = dict.fromkeys(tuple(columns[numbers == number]) for numbers in levels for number in np.unique(numbers))
    groups = [list(group) for group in every if len(group) in _GROUP_SIZES]
    for group in groups:
        holds = table.holds[:, group].sum(axis=1) > 0
        strength = corpus.strength(holds)
        # One word that does the group's work is listed by itself.
        if strength >= 2 * LISTED_STRENGTH and all(
            strength >= 2 * corpus.strength(table.holds[:, [at]].sum(axis=1) > 0) for at in group
        ):
            yield replace(
                corpus.record(OR.join(table.terms[at] for at in group), holds, len(groups)), strength=strength
            )
