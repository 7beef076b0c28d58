"""The rules that call a finding a shortcut, a cue or unsure, each with a reason that a person can check."""

from dataclasses import dataclass
from typing import Any

from cadcon_plugin.audit.findings import ClassFinding, Finding, Sense, StyleFinding, SynonymsFinding, TermFinding
from cadcon_plugin.audit.reasons import Reason, Rule, Ruling, Verdict
from cadcon_plugin.config.registry import Component
from cadcon_plugin.config.types import Count, Fraction, Positive
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import TermClass, length_in_words


class VerdictPolicy(Component):
    """Define `judge` as a pure function of the finding: `Ruling("shortcut", Reason("It is a part number."))`."""

    kind = "verdict policy"
    builtins = "cadcon_plugin.audit.policy"
    default_implementation = "rules"

    def judge(self, finding: Finding) -> Ruling:
        raise NotImplementedError(f"{type(self).__name__} must define judge(finding).")


def _ruling(verdict: Verdict, rule: Rule, *values: Any) -> Ruling:
    return Ruling(verdict, Reason(rule, values))


@VerdictPolicy.register("rules")
@dataclass(kw_only=True, eq=False)
class RulePolicy(VerdictPolicy):
    """Rewrites decide, then another domain, and then the first rule that fits the finding's kind and meaning.

    lib/audit.libsonnet says what each threshold does.
    """

    means: float = 2.0
    means_by_name: float = 2.5
    leans: float = 1.0
    leans_by_name: float = 1.5
    near_name: float = 2.0
    no_lean: float = 0.5
    members_mean: float = 0.8
    hashtags_mean: float = 0.55
    near_cue: float = 0.5
    strong: Fraction = 0.02
    strong_name: Fraction = 0.03
    strong_class_or_style: Fraction = 0.04
    style_share: Fraction = 0.25
    slight: Fraction = 0.1
    overwhelming: Fraction = 0.2
    entangled: Fraction = 0.8
    bound: Fraction = 0.7
    supported: Fraction = 0.6
    settles: Fraction = 0.75
    marks_share: Fraction = 0.2
    marks_ratio: Positive = 4.0
    boilerplate_words: Positive = 4.0
    min_texts: Count = 10
    use_target: bool = True

    def judge(self, finding: Finding) -> Ruling:
        if isinstance(finding, StyleFinding):
            if finding.strength < self.strong_class_or_style:
                return _ruling("unsure", Rule.WEAK_STYLE)
            if finding.strength < self.style_share * finding.strength_of_words:
                return _ruling("unsure", Rule.MINOR_STYLE, finding.strength_of_words)
            return Ruling("shortcut", Reason(Rule.ANY_STYLE), entangled=True)
        if isinstance(finding, ClassFinding):
            ruling, is_topic = self._whole_class(finding), False
        elif isinstance(finding, TermFinding):
            ruling = self._by_evidence(finding) or self._in_the_target(finding, self._term(finding))
            is_topic = self._is_topic(finding) and ruling.verdict == "unsure" and ruling.reason.rule != Rule.NEAR_CUE
        else:
            return _ruling("unsure", Rule.NOT_JUDGED)
        return ruling._replace(entangled=is_topic or (ruling.verdict == "shortcut" and self._leaves_a_trace(finding)))

    def _by_evidence(self, finding: TermFinding) -> Ruling | None:
        if finding.survives_rewrites is not None:
            kept = finding.survival, finding.rewrites
            if finding.survives_rewrites:
                return _ruling("shortcut", Rule.SURVIVES, *kept)
            return _ruling("cue", Rule.GOES, *kept)
        if finding.holds_elsewhere is None:
            return None
        return (
            _ruling("cue", Rule.ELSEWHERE_TOO) if finding.holds_elsewhere else _ruling("shortcut", Rule.NOT_ELSEWHERE)
        )

    def _in_the_target(self, finding: TermFinding, ruling: Ruling) -> Ruling:
        """Target texts settle two doubts. They say nothing against a cue, which may just be rare there."""
        match ruling.reason.rule, finding.target.change if finding.target and self.use_target else None:
            case Rule.TOPIC, "vanished":
                return _ruling("shortcut", Rule.TOPIC_GONE)
            case Rule.WEAK, "spread":
                return _ruling("shortcut", Rule.WEAK_BUT_SPREAD)
        return ruling

    def _term(self, finding: TermFinding) -> Ruling:
        if finding.kind == "punctuation" or is_grammar(finding.term):
            return _ruling("unsure", Rule.GRAMMAR)
        its_class, sense = finding.member_of, finding.sense
        if its_class and its_class is not TermClass.NAMES and not finding.is_tagged_word:
            return _ruling("shortcut", Rule.OF_A_CLASS, its_class.noun)
        is_boilerplate = finding.kind == "phrase" and length_in_words(finding.term) >= self.boilerplate_words
        if self._is_topic(finding) and not its_class and not is_boilerplate:
            return _ruling("unsure", Rule.TOPIC, 1 - finding.label_share)
        if sense and (sense.by_texts >= self.means or sense.by_name >= self.means_by_name):
            if is_boilerplate:
                return _ruling("unsure", Rule.FITTING_BOILERPLATE)
            return _ruling("cue", Rule.MEANS_BY_TEXTS if sense.by_texts >= self.means else Rule.MEANS_BY_NAME)
        if is_boilerplate:
            return self._doubt(finding) or _ruling("shortcut", Rule.BOILERPLATE)
        if its_class is TermClass.NAMES:
            if finding.count < self.min_texts or finding.strength < self.strong_name:
                return _ruling("unsure", Rule.WEAK)
            return _ruling("shortcut", Rule.NAME)
        if sense is None:
            return _ruling("unsure", Rule.NOT_JUDGED)
        if self._leans(finding, sense):
            return _ruling("unsure", Rule.LEANS)
        # The meaning test errs on single words too often to edit texts for a weak tie.
        strong = self.strong_class_or_style if isinstance(finding, SynonymsFinding) else self.strong
        if finding.strength < strong and not self._marks_its_label(finding):
            return _ruling("unsure", Rule.WEAK)
        if doubt := self._doubt(finding):
            return doubt
        # A few hundred texts cannot show what else speaks for a label, and then its name must do.
        no_lean = self.no_lean if finding.strength < self.overwhelming else self.leans
        is_unrelated = sense.named and max(sense.by_texts, sense.by_name) < no_lean
        if not is_unrelated and (finding.support is None or finding.support < self.supported):
            return _ruling("unsure", Rule.NEEDED)
        if finding.nearest_cue and finding.nearest_cue[0] >= self.near_cue:
            return _ruling("unsure", Rule.NEAR_CUE, finding.nearest_cue[1])
        return _ruling("shortcut", Rule.MEANS_NOTHING)

    def _doubt(self, finding: TermFinding) -> Ruling | None:
        """What is stuck onto texts is in any of them alike. A word that they need comes with its own company."""
        is_slight = finding.strength < self.slight
        if finding.count < self.min_texts or (is_slight and finding.trace is None):
            return _ruling("unsure", Rule.FEW)
        return _ruling("unsure", Rule.BOUND) if is_slight and (finding.trace or 0) >= self.bound else None

    def _whole_class(self, finding: ClassFinding) -> Ruling:
        if finding.tagged_words > 0.5:
            return _ruling("unsure", Rule.ORDINARY_MEMBERS)
        fitting = self.hashtags_mean if finding.term is TermClass.HASHTAGS else self.members_mean
        if finding.members_sense is not None and finding.members_sense >= fitting:
            return _ruling("unsure", Rule.FITTING_MEMBERS)
        if finding.strength < (self.strong_name if finding.term is TermClass.NAMES else self.strong_class_or_style):
            return _ruling("unsure", Rule.WEAK_CLASS)
        # A number that comes with its own words is a rating, a price or an age, which another would change.
        if finding.term is TermClass.NUMBERS and finding.strength < self.slight and (finding.trace or 0) >= self.bound:
            return _ruling("unsure", Rule.BOUND)
        return _ruling("shortcut", Rule.ANY_MEMBER, finding.term.noun)

    def _leaves_a_trace(self, finding: Finding) -> bool:
        return (finding.trace or 0) >= self.entangled and not is_grammar(finding.term)

    def _is_topic(self, finding: TermFinding) -> bool:
        gained = (finding.label_share - finding.base_rate) / (1 - finding.base_rate)
        return self._leaves_a_trace(finding) and gained < self.settles

    def _marks_its_label(self, finding: TermFinding) -> bool:
        """With many labels, a term can mark one of them well and still say little of the whole."""
        return finding.rates[0] >= max(self.marks_share, self.marks_ratio * finding.rates[1])

    def _leans(self, finding: TermFinding, sense: Sense) -> bool:
        """A slight lean explains a slight tie, and no great one. A mean over synonyms is steadier, so less tells."""
        by_name, near_name = self.leans_by_name, self.near_name
        if isinstance(finding, SynonymsFinding):
            has_phrases = any(" " in member for member in finding.members)
            by_name, near_name = (self.leans, self.leans_by_name) if has_phrases else (self.no_lean, self.leans)
        by_texts = self.leans if finding.strength < self.overwhelming else self.means
        if self.strong <= finding.strength < self.slight and not self._marks_its_label(finding):
            by_texts *= finding.strength / self.slight
        return sense.by_texts >= by_texts or sense.by_name >= by_name or sense.near_name >= near_name
