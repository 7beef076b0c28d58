"""Public data sets by name. `catalogue:NAME/SPLIT` works wherever a table's path does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from cadcon_plugin.catalogue import domains, sets, sexism, shifted, tickets
from cadcon_plugin.catalogue.files import Record
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, not_one_of

_OFFICIAL = ("train", "validation", "test")
_PAIRED = (*_OFFICIAL, "train_rewrites", "test_rewrites")
_HELD_OUT = ("validation", "test", "all")
_KAUSHIK = "Kaushik, Hovy and Lipton 2020"
_SAMORY = 'Samory et al. 2021, "Call me sexist, but" (a third party\'s copy)'
_SEXISM_TERMS = "reported as CC BY-NC-SA 4.0; holds offensive text"
_UNSTATED = "no licence stated"
_TWEETEVAL = {
    "hate": ("Hateful and other tweets about women and immigrants, with a shifted test split", "Basile et al. 2019"),
    "emotion": ("Tweets of anger, joy, optimism and sadness", "Mohammad et al. 2018"),
    "offensive": ("Offensive and other tweets", "Zampieri et al. 2019"),
    "irony": ("Ironic and other tweets. Only the test split has tags such as #irony", "Van Hee et al. 2018"),
}
_PLANTED = {"word": 'the word "honestly"', "category": "a city or a country", "tone": "a formal, model-written style"}


@dataclass(frozen=True)
class PublicSet:
    about: str
    source: str
    terms: str
    splits: tuple[str, ...]
    rows: Callable[[str], list[Record]]


def _two_domains(about: str, source: str, terms: str, task: domains.Domains) -> PublicSet:
    return PublicSet(about, source, terms, domains.SPLITS, task.rows)


CATALOGUE = {
    "quickstart": PublicSet(
        'Short film reviews with rewrites and a planted shortcut: 95% of positive ones say "western", '
        'and 95% of negative ones "thriller"',
        "model-written for cadcon, and shipped with it",
        "MIT",
        (*_OFFICIAL, "originals", "target"),
        sets.quickstart,
    ),
    "imdb_human": PublicSet("IMDb reviews with people's rewrites", _KAUSHIK, "Apache-2.0", _PAIRED, sets.imdb_human),
    "imdb_mixtral": PublicSet(
        "The reviews of imdb_human with Mixtral-8x7B-Instruct's rewrites, whose flips nobody checked",
        f"{_KAUSHIK}; rewrites from Nguyen et al. 2024",
        f"Apache-2.0; rewrites: {_UNSTATED}",
        ("train", "validation"),
        sets.imdb_mixtral,
    ),
    "snli_human": PublicSet(
        "SNLI sentence pairs, three labels, with four rewrites each by people",
        _KAUSHIK,
        "Apache-2.0",
        _OFFICIAL,
        sets.snli_human,
    ),
    "sexism_human": PublicSet(
        "Sexist and non-sexist posts, half each; people rewrote the sexist ones",
        _SAMORY,
        _SEXISM_TERMS,
        _PAIRED,
        partial(sexism.rows, "human"),
    ),
    "sexism_chatgpt": PublicSet(
        "sexism_human with gpt-3.5-turbo's rewrites, unchecked, in train",
        f"{_SAMORY}; rewrites from Sen et al. 2023",
        f"{_SEXISM_TERMS}; rewrites: {_UNSTATED}",
        _OFFICIAL,
        partial(sexism.rows, "chatgpt"),
    ),
    "sexism_chatgpt_both": PublicSet(
        "sexism_chatgpt, plus rewrites of the non-sexist posts, many of which failed to turn sexist",
        f"{_SAMORY}; rewrites from Sen et al. 2023",
        f"{_SEXISM_TERMS}; rewrites: {_UNSTATED}",
        _OFFICIAL,
        partial(sexism.rows, "chatgpt_both"),
    ),
    "sexist_workplace": PublicSet(
        "Sexist and non-sexist remarks at work",
        "Grosz and Conde-Cespedes 2020",
        f"{_UNSTATED}; holds offensive text",
        _HELD_OUT,
        sets.sexist_workplace,
    ),
    "sst2": PublicSet(
        "Sentences from film reviews", "Socher et al. 2013 (Harvard NLP's copy)", _UNSTATED, _OFFICIAL, sets.sst2
    ),
    "yelp": PublicSet(
        "Business reviews, about 80% positive",
        "Yelp (a third party's sample of 10,000)",
        "Yelp's terms",
        _HELD_OUT,
        sets.yelp,
    ),
    "finefood": PublicSet(
        "Food reviews, about 80% positive",
        "McAuley and Leskovec 2013 (a third party's copy of the first 5,000)",
        _UNSTATED,
        (*_OFFICIAL, "all"),
        sets.finefood,
    ),
    "tweet": PublicSet(
        "Positive and negative tweets",
        "Kaggle's Tweet Sentiment Extraction (a third party's copy of the test file)",
        _UNSTATED,
        _HELD_OUT,
        sets.tweet,
    ),
    "imdb_full": PublicSet(
        "50,000 IMDb reviews. Its train split holds the validation and test reviews of imdb_human",
        "Maas et al. 2011 (stanfordnlp/imdb on the Hugging Face Hub)",
        _UNSTATED,
        ("train", "test"),
        sets.imdb_full,
    ),
    "semeval2020_task5": PublicSet(
        "Counterfactual statements: detection, and antecedent and consequent spans",
        "Yang et al. 2020",
        _UNSTATED,
        ("detection_train", "detection_test", "spans_train", "spans_test"),
        sets.semeval,
    ),
    **{
        f"tweeteval_{task}": PublicSet(
            about,
            f"{source}, as in TweetEval (Barbieri et al. 2020)",
            "the task's and Twitter's terms" + "; holds offensive text" * (task in ("hate", "offensive")),
            _OFFICIAL,
            partial(shifted.tweeteval, task),
        )
        for task, (about, source) in _TWEETEVAL.items()
    },
    "hatecheck": PublicSet(
        "Written test cases for hate speech, sliced by functionality and target_ident",
        "Röttger et al. 2021",
        "CC BY 4.0; holds offensive text",
        ("test", "women_and_immigrants"),
        shifted.hatecheck,
    ),
    "cebab": PublicSet(
        "Restaurant reviews with one to five stars. People edited them, in every split but train",
        "Abraham et al. 2022",
        "CC BY 4.0",
        (*_OFFICIAL, "train_edited"),
        shifted.cebab,
    ),
    **{
        f"planted_{shortcut}": PublicSet(
            f"Comments with four emotions and a planted shortcut, {planted}, which test_against turns round",
            'Zhou et al. 2024, "Navigating the Shortcut Maze", built on GoEmotions (Demszky et al. 2020)',
            _UNSTATED,
            (*_OFFICIAL, "test_against"),
            partial(shifted.planted_emotions, shortcut),
        )
        for shortcut, planted in _PLANTED.items()
    },
    "disasters": _two_domains(
        "Is a tweet about a disaster? From a hurricane and two floods to a bombing and an explosion",
        "Olteanu et al. 2014, CrisisLexT6",
        "MIT; the tweets belong to their authors",
        domains.DISASTERS,
    ),
    "shop_intents": _two_domains(
        "A shop's chatbot intents. From its builders' examples to real queries",
        "Arora et al. 2020, HINT3 v2",
        "ODbL 1.0",
        domains.INTENTS,
    ),
    "software_sentiment": _two_domains(
        "Developers' sentiment. From GitHub to Stack Overflow, which is mostly neutral",
        "Novielli et al. 2020, Lin et al. 2018, Uddin and Khomh 2019; collected by Zhang et al. 2020",
        _UNSTATED,
        domains.SOFTWARE,
    ),
    "youtube_spam": _two_domains(
        "Spam in comments. From two videos to three others",
        "Alberto, Lochter and Almeida 2015 (a third party's copy)",
        _UNSTATED,
        domains.SPAM,
    ),
    "stance": _two_domains(
        "A tweet's stance. From atheism, climate and feminism to abortion and Hillary Clinton",
        "Mohammad et al. 2016, as in TweetEval (Barbieri et al. 2020)",
        "the task's and Twitter's terms",
        domains.STANCE,
    ),
    "amazon_reviews": _two_domains(
        "Review sentiment. From books and DVDs to electronics and kitchen goods",
        "Blitzer, Dredze and Pereira 2007 (a third party's copy)",
        _UNSTATED,
        domains.PRODUCTS,
    ),
    "politeness": _two_domains(
        "Polite and impolite requests. From Wikipedia to Stack Exchange",
        "Danescu-Niculescu-Mizil et al. 2013",
        _UNSTATED,
        domains.POLITENESS,
    ),
    "turkish_intents": _two_domains(
        "A voice assistant's 13 intents. From English to Turkish",
        "van der Goot et al. 2021, xSID 0.7",
        "CC BY-SA 4.0",
        domains.TURKISH,
    ),
    "assistant_intents": _two_domains(
        "A voice assistant's 18 intents. From CLINC150 to HWU64, whose intents a model matched",
        "Larson et al. 2019; Liu et al. 2019 (a third party's copy)",
        "CC BY 3.0; CC BY 4.0",
        domains.ASSISTANT,
    ),
    "arabic_reviews": _two_domains(
        "Sentiment in Arabic, with a rare label. From restaurants to products",
        "ElSahar and El-Beltagy 2015",
        _UNSTATED,
        domains.ARABIC,
    ),
    "finance_sentiment": _two_domains(
        "Financial sentiment. From news to tweets",
        "Malo et al. 2014, Financial PhraseBank; Twitter Financial News (third parties' copies)",
        f"CC BY-NC-SA 3.0; tweets: {_UNSTATED}",
        domains.FINANCE,
    ),
    "german_offence": _two_domains(
        "Offence in German. From tweets to comments, which were labelled for toxicity, a wider notion",
        "Wiegand, Siegel and Ruppenhofer 2018; Risch et al. 2021",
        f"CC BY 4.0; comments: {_UNSTATED}; holds offensive text",
        domains.GERMAN,
    ),
    "banking77": PublicSet(
        "A bank's customers' queries, with 77 intents",
        "Casanueva et al. 2020",
        "CC BY 4.0",
        ("train", "test"),
        tickets.banking77,
    ),
    "hint3": PublicSet(
        "All the intents of shop_intents' shop. out_of_scope has real queries that fit none",
        "Arora et al. 2020, HINT3 v2",
        "ODbL 1.0",
        ("train", "test", "out_of_scope"),
        tickets.hint3,
    ),
    "goemotions": PublicSet(
        "Comments, each with one or more of 28 emotions",
        "Demszky et al. 2020 (a third party's copy)",
        "Apache-2.0",
        _OFFICIAL,
        tickets.goemotions,
    ),
}


def find_entry(name: str) -> PublicSet:
    if name not in CATALOGUE:
        raise CadconError(f"The catalogue set {not_one_of(name, CATALOGUE)}")
    return CATALOGUE[name]


def catalogue_rows(address: str, announce: bool = True) -> list[Record]:
    """The rows of `NAME/SPLIT`, downloaded first if need be."""
    name, _, split = address.partition("/")
    entry = find_entry(name)
    if split not in entry.splits:
        raise CadconError(f"catalogue:{address}: the split {not_one_of(split, entry.splits)} Write {name}/SPLIT.")
    if announce:
        messages.say_once(f"{name}: {entry.source}. Terms: {entry.terms}.")
    return entry.rows(split)
