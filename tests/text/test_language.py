import pytest

from cadcon_plugin.text.language import is_english


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["quiero cancelar mi pedido", "no me llega el paquete", "hablar con un agente"], False),
        (["barang bagus sekali", "pengiriman sangat cepat", "tidak sesuai dengan gambar"], False),
        (["cancel order", "track parcel", "change delivery address", "talk agent", "refund status"], True),
        (["Stainless Steel Kitchen Knife Set Wooden Block Dishwasher Safe Black Handles"], True),
        (["I think that it was the best of the films that we saw."], True),
    ],
)
def test_terse_texts_are_told_by_more_than_their_letters(texts, expected):
    assert is_english(texts) == expected
