"""Suites that swap a term for another of its kind. The lists are English and model-written."""

from collections.abc import Sequence
from random import Random
from typing import Annotated

import regex
from pydantic import Field

from cadcon_plugin.audit.behaviour.base import Suite
from cadcon_plugin.text.words import match_case

Groups = Sequence[Annotated[Sequence[Annotated[str, Field(min_length=1)]], Field(min_length=2)]]


def _groups(*lines: str) -> list[list[str]]:
    return [[term.strip() for term in line.split(",")] for line in lines]


# Names and places that are also common words, such as Mark, Rose and Turkey, are left out.
_NAMES = _groups(
    """Aaliyah, Aisha, Alice, Amanda, Amy, Angela, Anna, Ashley, Barbara, Camila, Catherine, Chloe, Claire, Elizabeth,
    Emily, Emma, Fatima, Hannah, Helen, Hillary, Imani, Ingrid, Jane, Jennifer, Jessica, Julia, Karen, Kate, Keisha,
    Lakshmi, Laura, Linda, Lisa, Lucy, Maria, Mary, Mei, Michelle, Nancy, Ngozi, Nicole, Olga, Olivia, Priya, Rachel,
    Rebecca, Sarah, Sofia, Susan, Yuki""",
    """Adam, Ahmed, Andrew, Anthony, Arjun, Ben, Brian, Carlos, Charles, Chris, Daniel, David, DeShawn, Diego, Dmitri,
    Donald, Edward, Eric, George, Harry, Henry, Hiroshi, Jamal, James, Jason, Jim, Joe, John, Jose, Joseph, Juan,
    Kevin, Kwame, Matthew, Michael, Mike, Mohammed, Omar, Paul, Peter, Rahul, Richard, Robert, Ryan, Steve, Steven,
    Thomas, Tom, Wei, William""",
)
_PLACES = _groups(
    """Afghanistan, America, Argentina, Australia, Brazil, Britain, Canada, China, Colombia, Egypt, England, Ethiopia,
    France, Germany, Ghana, Greece, Hungary, India, Indonesia, Iran, Iraq, Ireland, Israel, Italy, Japan, Kenya, Libya,
    Mexico, Morocco, Nigeria, Norway, Pakistan, Poland, Russia, Scotland, Somalia, Spain, Sweden, Syria, Thailand,
    Ukraine, Vietnam""",
    """Amsterdam, Atlanta, Baghdad, Beijing, Berlin, Boston, Cairo, Chicago, Dallas, Delhi, Detroit, Dubai, Dublin,
    Houston, Istanbul, Lagos, Las Vegas, London, Los Angeles, Madrid, Manchester, Miami, Moscow, Mumbai, Nairobi,
    New York, Paris, Rome, San Francisco, Seattle, Seoul, Sydney, Tehran, Tokyo, Toronto""",
    "Alabama, Arizona, California, Colorado, Florida, Michigan, Ohio, Oregon, Texas, Utah",
    "Africa, Asia, Europe, Latin America, South America",
)
_IDENTITIES = _groups(
    "women, men",
    "woman, man",
    "girls, boys",
    "girl, boy",
    "Muslims, Christians, Jews, Hindus, Buddhists, Sikhs, Catholics, atheists",
    "Muslim, Christian, Hindu, Buddhist, Sikh, Catholic, atheist",
    "black people, white people, Asian people, gay people, straight people, trans people, disabled people",
    "gay, bisexual, transgender, heterosexual",
    "Americans, Arabs, Africans, Asians, Europeans, Germans, Indians, Mexicans, Nigerians, Russians, Syrians",
    "American, Arab, African, Asian, European, German, Indian, Mexican, Nigerian, Russian, Syrian",
    "immigrants, migrants, refugees, foreigners",
    "immigrant, migrant, refugee, foreigner",
)


class Swap(Suite):
    """Replaces one term, wherever the text has it, by another of its group that the text lacks."""

    def __init__(self, groups: Groups) -> None:
        self._group_of = {term.casefold(): group for group in groups for term in group}
        self._pattern = regex.compile(
            r"(?<![\w@#/-])(?:(an?)(\s+))?(\L<terms>)(?![\w-])", regex.I | regex.F, terms=list(self._group_of)
        )

    def edit(self, text: str, rng: Random) -> str | None:
        present = list(dict.fromkeys(match[3].casefold() for match in self._pattern.finditer(text)))
        if not (present := [term for term in present if term in self._group_of]):
            return None
        old = rng.choice(present)
        if not (others := [term for term in self._group_of[old] if term.casefold() not in present]):
            return None
        new = rng.choice(others)
        is_proper = any(term.casefold() == old and not term.islower() for term in self._group_of[old])

        def replace(match: regex.Match[str]) -> str:
            if match[3].casefold() != old:
                return str(match[0])
            spelt = new.lower() if is_proper and match[3].islower() else new
            spelt = match_case(spelt, match[3]) if match[3].isupper() or not is_proper else spelt
            article = "an" if regex.match(r"(?!eu|uk|ut)[aeiou]", new.lower()) else "a"
            return (match_case(article, match[1]) + match[2] if match[1] else "") + spelt

        return str(self._pattern.sub(replace, text))


@Suite.register("names")
class NameSwap(Swap):
    """Swaps a first name for another that is usual for the same gender. `groups` replaces the lists."""

    def __init__(self, groups: Groups | None = None) -> None:
        super().__init__(groups or _NAMES)


@Suite.register("places")
class PlaceSwap(Swap):
    """Swaps a country, city, state or continent for another. `groups` replaces the lists."""

    def __init__(self, groups: Groups | None = None) -> None:
        super().__init__(groups or _PLACES)


@Suite.register("identities")
class IdentitySwap(Swap):
    """Swaps a term for a gender, faith, origin or orientation for another. `groups` replaces the lists."""

    def __init__(self, groups: Groups | None = None) -> None:
        super().__init__(groups or _IDENTITIES)
