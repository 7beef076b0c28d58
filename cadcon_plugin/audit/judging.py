"""The rules that call a suspect a shortcut, a cue or unsure, each with a reason that a person can check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.evidence import MIN_REWRITES, Verdict
from cadcon_plugin.audit.meaning import Meaning, Sense
from cadcon_plugin.audit.reasons import Says, tie
from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.console.errors import listing
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.neighbours import Neighbours, place_key
from cadcon_plugin.text.terms import NAMES, OR, class_of

# In standard deviations of random words.
MEANS, LEANS, NO_LEAN = 2.0, 1.0, 0.5
MEANS_BY_NAME, LEANS_BY_NAME = 2.5, 1.5
NEAR_NAME, CLASS_MEANS = 2.0, 0.8
SYNONYM_COSINE = 0.5
# The meaning test errs on single words too often to edit texts for a weaker tie than this.
STRONG = 0.02
STRONG_FAMILY = 0.04
SLIGHT, OVERWHELMING = 0.1, 0.2
# AUCs of a text's other words.
ENTANGLED, SHOWS_THE_LABEL = 0.8, 0.6
COMMON = 0.02
# The share of the way from a label's base rate to certainty.
SETTLES = 0.75
_BOILERPLATE_WORDS = 4
_MEMBERS_TRIED = 600
_NOUNS = {"(hashtags)": "hashtag", "(handles)": "handle", "(urls)": "link", "(markup)": "piece of markup"}
_NOUNS |= {"(numbers)": "number", NAMES: "name"}

Ruling = tuple[Verdict, str]


class TermJudge:
    def __init__(self, corpus: Corpus, meaning: Meaning | None, terms: Sequence[str]) -> None:
        self._terms = terms
        self._neighbours = Neighbours()
        for words in corpus.words:
            self._neighbours.add(words)
        self.corpus = corpus
        self.meaning = meaning
        self._in_names = {(row, at) for row, place in corpus.places(NAMES) for at in range(place.first, place.stop)}

    def judged(self, suspect: Shortcut) -> Shortcut:
        """A verdict from rewrites or another domain stands, and only gains its reason."""
        holds = self.corpus.holds(suspect.term)
        if suspect.kind == "style":
            verdict, reason = self._style(suspect)
            return replace(suspect, verdict=verdict, reason=reason, entangled=verdict == "shortcut")
        is_common = holds.mean() >= COMMON or self.class_noun(suspect) is not None
        trace = self.corpus.trace(holds) if is_common else None
        suspect = replace(suspect, entangled=(trace or 0) >= ENTANGLED and not is_grammar(suspect.term))
        if suspect.kind == "class":
            verdict, reason = self._whole_class(suspect)
        else:
            verdict, reason = self._term(suspect) if suspect.verdict == "unsure" else self._by_evidence(suspect)
            reason = f"{tie(suspect)} {reason}"
        matters = verdict == "shortcut" or (verdict == "unsure" and suspect.kind != "class" and self._is_topic(suspect))
        return replace(suspect, verdict=verdict, reason=reason, entangled=suspect.entangled and matters)

    def beside_cues(self, suspect: Shortcut, cues: Sequence[str]) -> Shortcut:
        """A word that was found to mean nothing is spared if a cue of its label means much the same."""
        if self.meaning and cues and suspect.kind != "synonyms" and suspect.reason.endswith(Says.MEANS_NOTHING):
            cosine, cue = self.meaning.nearest(suspect.term, cues)
            if cosine >= SYNONYM_COSINE:
                reason = f"{tie(suspect)} {Says.NEAR_CUE.format(cue)}"
                return replace(suspect, verdict="unsure", reason=reason, entangled=False)
        return suspect

    def whole_phrase(self, suspect: Shortcut) -> str:
        """The term with the words that nearly always stand around it, if those make it boilerplate."""
        places = [(self.corpus.words[row], place) for row, place in self.corpus.places(suspect.term)]
        before, after = (self._neighbours.attached(places, side) for side in (-1, 1))
        words = [*reversed(before), *suspect.term.split(" "), *after]
        return " ".join(words) if _is_boilerplate(words) else suspect.term

    def _by_evidence(self, suspect: Shortcut) -> Ruling:
        if suspect.rewrites >= MIN_REWRITES or (suspect.rewrites and not suspect.other_domain):
            says = Says.SURVIVES if suspect.verdict == "shortcut" else Says.GOES
            return suspect.verdict, says.format(suspect.survival or 0, suspect.rewrites)
        return suspect.verdict, Says.NOT_ELSEWHERE if suspect.verdict == "shortcut" else Says.ELSEWHERE_TOO

    def _term(self, suspect: Shortcut) -> Ruling:
        if suspect.kind == "punctuation" or is_grammar(suspect.term):
            return "unsure", Says.GRAMMAR
        noun = self.class_noun(suspect)
        if noun and noun != "name" and not self._is_tagged_word(suspect.term):
            return "shortcut", Says.OF_A_CLASS.format(noun)
        is_boilerplate = _is_boilerplate(suspect.term.split(" ")) and suspect.kind == "phrase"
        sense = self._sense(suspect)
        if self._is_topic(suspect) and not noun and not is_boilerplate:
            return "unsure", Says.TOPIC.format(1 - (suspect.label_share or 0))
        if sense and (sense.by_texts >= MEANS or sense.by_name >= MEANS_BY_NAME):
            if is_boilerplate:
                return "unsure", Says.FITTING_BOILERPLATE
            return "cue", Says.MEANS_BY_TEXTS if sense.by_texts >= MEANS else Says.MEANS_BY_NAME
        if is_boilerplate or noun == "name":
            return "shortcut", Says.BOILERPLATE if is_boilerplate else Says.NAME
        if sense is None:
            return "unsure", Says.NOT_JUDGED
        if self._leans(suspect, sense):
            return "unsure", Says.LEANS
        if suspect.strength < STRONG and not self._marks_its_label(suspect):
            return "unsure", Says.WEAK
        # A few hundred texts cannot show what else speaks for a label, and then its name must do.
        is_unrelated = self.meaning is not None and self.meaning.names is not None and max(sense[:2]) < NO_LEAN
        if not (is_unrelated or self._is_spare(suspect)):
            return "unsure", Says.NEEDED
        return "shortcut", Says.MEANS_NOTHING

    def _whole_class(self, suspect: Shortcut) -> Ruling:
        noun, corpus = _NOUNS[suspect.term], self.corpus
        shown = Says.CLASS_TIE.format(noun, suspect.strength, listing(suspect.related, 5))
        places = corpus.places(suspect.term)
        places = places[:: 1 + len(places) // _MEMBERS_TRIED]
        tags = [tag for tag in self._terms if tag.startswith("#")] if noun == "hashtag" else []
        if sum(map(self._is_tagged_word, tags)) > len(tags) / 2:
            return "unsure", f"{shown} {Says.ORDINARY_MEMBERS}"
        if self.meaning and noun in ("name", "hashtag"):
            members = [place_key(corpus.words[row], place) for row, place in places]
            if self.meaning.of_members(suspect.term, members, [row for row, _ in places]) >= CLASS_MEANS:
                return "unsure", f"{shown} {Says.FITTING_MEMBERS}"
        if suspect.strength < STRONG_FAMILY:
            return "unsure", f"{shown} {Says.WEAK_CLASS}"
        return "shortcut", f"{shown} {Says.ANY_MEMBER.format(noun)}"

    def _style(self, suspect: Shortcut) -> Ruling:
        shown = Says.STYLE_TIE.format(suspect.strength, suspect.label, ", ".join(suspect.related))
        if suspect.strength < STRONG_FAMILY:
            return "unsure", f"{shown} {Says.WEAK_STYLE}"
        return "shortcut", f"{shown} {Says.ANY_STYLE}"

    def class_noun(self, suspect: Shortcut) -> str | None:
        """The noun for the term's class. A name is written as one in most places where that would show."""
        if suspect.kind == "class":
            return _NOUNS[suspect.term]
        if suspect.kind in ("word", "markup") and (own := class_of(suspect.term)):
            return None if own == "(numbers)" else _NOUNS[own]
        places = [(row, place) for row, place in self.corpus.places(suspect.term) if place.first]
        seen = Counter({(row, place.first), (row, place.stop - 1)} <= self._in_names for row, place in places)
        return "name" if seen[True] >= max(3, 0.7 * seen.total()) else None

    def _is_tagged_word(self, term: str) -> bool:
        """#angry is a word with a mark before it. #buildthewall is not, and #paris is a name."""
        if not term.startswith("#") or term[1:] not in self.corpus.vocabulary.terms:
            return False
        spellings = [self.corpus.words[row][place.first].text for row, place in self.corpus.places(term[1:])]
        return 2 * sum(map(str.islower, spellings)) >= len(spellings)

    def _sense(self, suspect: Shortcut) -> Sense | None:
        if self.meaning is None or suspect.label not in self.corpus.labels:
            return None
        return self.meaning.of(suspect.term, suspect.term.split(OR), suspect.label)

    def _is_topic(self, suspect: Shortcut) -> bool:
        gained = ((suspect.label_share or 0) - suspect.base_rate) / (1 - suspect.base_rate)
        return suspect.entangled and gained < SETTLES

    def _marks_its_label(self, suspect: Shortcut) -> bool:
        """With many labels, a term can mark one of them well and still say little of the whole."""
        own = self.corpus.targets == self.corpus.labels.index(suspect.label)
        holds = self.corpus.holds(suspect.term)
        return bool(holds[own].mean() >= max(0.2, 4 * holds[~own].mean()))

    def _leans(self, suspect: Shortcut, sense: Sense) -> bool:
        """A slight lean explains a slight tie, and no great one. A mean over synonyms is steadier, so less tells."""
        by_name, near_name = (NO_LEAN, LEANS) if suspect.kind == "synonyms" else (LEANS_BY_NAME, NEAR_NAME)
        by_texts = LEANS if suspect.strength < OVERWHELMING else MEANS
        if STRONG <= suspect.strength < SLIGHT and not self._marks_its_label(suspect):
            by_texts *= suspect.strength / SLIGHT
        return sense.by_texts >= by_texts or sense.by_name >= by_name or sense.near_name >= near_name

    def _is_spare(self, suspect: Shortcut) -> bool:
        shown = self.corpus.support(suspect.term, self.corpus.targets == self.corpus.labels.index(suspect.label))
        return shown is not None and shown >= SHOWS_THE_LABEL


def _is_boilerplate(words: list[str]) -> bool:
    return sum(any(map(str.isalnum, word)) for word in words) >= _BOILERPLATE_WORDS
