import pytest

from data_pipeline.catalog import cells
from data_pipeline.catalog.audience import audience, sure_words


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["$1,234", "$5.50"], ["1234", "5.5"]),
        (["$1,299", "$49"], ["1299", "49"]),
        (["1.234", "5,50"], ["1234", "5.5"]),
        (["1 234,50 zł", "1'000", "29,-", "100"], ["1234.5", "1000", "29", "100"]),
        (["₹1,23,456.00", ".5", ""], ["123456", "0.5", ""]),
        (["Rs.499", "Rs.1,299", "Rs. 80/-"], ["499", "1299", "80"]),
        (["89 €", "1.299 €"], ["89", "1299"]),
        (["12,900 KRW", "3.995E+01"], ["12900", "39.95"]),
        (["1.250 KWD"], "may hold decimals or thousands"),
        (["€6", "€7", "$5", "$5", "$5"], "is not in \\$"),
        (["1,234", "7"], "may hold decimals or thousands"),
        (["$5", "€6", "€7"], "is not in €"),
        *(
            ([cell], "is not a price")
            for cell in ("-5", "\u22125", "free", "10-20", "1.2.3", "from 20 up")
        ),
    ],
)
def test_prices_are_read_or_refused_but_never_guessed(column, expected):
    read = cells.price_reader(column)
    if isinstance(expected, list):
        assert list(map(read, column)) == expected
    else:
        with pytest.raises(ValueError, match=expected):
            read(column[0])


def test_stock_words_of_five_languages():
    yes = [
        "in_stock",
        "Available for order",
        "https://schema.org/InStock",
        "auf Lager",
        "10+",
        "VRAI",
        "Sí",
        "disponibile",
    ]
    no = [
        "onbackorder",
        "pending",
        "'-2",
        "0.0000",
        "épuisé",
        "Nicht auf Lager",
        "agotado",
        "non disponibile",
        "",
    ]
    assert list(map(cells.read_stock, yes + no)) == ["true"] * len(yes) + ["false"] * len(no)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        *(
            ((word, ""), ("women", "adult"))
            for word in (
                "femme",
                "Damen",
                "Mujer",
                "Donna",
                "F",
                "Ladies Accessories",
                "Women, Girls",
            )
        ),
        (("", "", "Kinderjacken"), ("", "kids")),
        (("", "", "Damenmode > Röcke"), ("women", "adult")),
        (("female", "adults; teens"), ("women", "adult")),
        (("", "", "Women > Baby Tees"), ("women", "adult")),
        (("", "", sure_words("Beastie Boys tee")), ("", "adult")),
        (("", "", sure_words("Girl's tee")), ("girls", "kids")),
        (("", "", sure_words("Baby bodysuit 0-3M")), ("", "infant")),
        (("mixte", ""), ("unisex", "adult")),
        (("Kids", ""), ("unisex", "kids")),
        (("Boys & Girls", ""), ("unisex", "kids")),
        (("female", "toddler"), ("girls", "toddler")),
        (("", "", "Shop/Gents/Tops"), ("men", "adult")),
        (("", "", "Shirts", sure_words("Women's baby blue boy shirt")), ("women", "adult")),
        (("Unisex", "", sure_words("Kids Daisy sandals")), ("unisex", "kids")),
        (("women", "", sure_words("Mean Girls tee")), ("women", "adult")),
    ],
)
def test_whom_a_product_is_for(given, expected):
    assert audience(*given) == expected
