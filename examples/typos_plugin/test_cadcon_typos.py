from cadcon_typos import Typos

from cadcon_plugin.testing import check_augmenter


def test_typos():
    check_augmenter(Typos(rate=0.2))
