import pytest

from data_pipeline.catalog.classifying import Doubt, classify
from data_pipeline.catalog.vocabulary import GOOGLE, category_of

PATHS = {
    "tops": "T-shirt|Topwear|Dress shirts|Tops > Short Sleeve|Ladies/Tops/Tanks & Bras|Button-ups|Chemises|Camisetas|Damenblusen|Sports bras|Home > Knitwear",
    "shoes": "Footwear|Dress Shoes|Women > Shoes > New in|Boots with belt|Shoes > Dress|Scarpe|Chaussures à talons|Winterstiefel",
    "all-body": "Dresses|Shirt dress|all-body|Dresses & Jumpsuits|Outlet;Skirt Sets|Robes|Robe t-shirt|Sommerkleider|Vestidos",
    "outerwear": "Shop/Gents/Tops/Jackets|Jackets;Gift Ideas|Manteaux|Default Category/Men/Tops/Jackets,Default Category/Eco",
    "jewellery": "Jewelry|Accessories > Rings|Jewellery sets|Boucles d'oreilles",
    "accessories": "Accessories > Jewelry > Watches|Other Belts|Gürtel",
    "scarves": "Gifts > Scarves",
    "bottoms": "Shorts|Jeans > Boot Cut|Tights/Leggings|Capris|Röcke|Pantaloni",
    "other": "Bikini tops|Swimwear > Tops|Bathing suits|other|Cotton night suit|Down Sleeping Bag|Wall Coat Rack|Jewellery Box|Briefs|Lipstick|Silk robe|Maillots de bain|Home & Garden > Boots",
    None: "Sale|Home > New in|Apparel & Accessories > Clothing|Hats, scarves and gloves|Chess sets|",
}


@pytest.mark.parametrize("category", PATHS)
def test_everyday_words_name_categories(category):
    paths = PATHS[category].split("|")
    assert {path: category_of(path) for path in paths} == dict.fromkeys(paths, category)


@pytest.mark.parametrize(
    ("path", "title", "role", "doubt"),
    [
        ("Clothing > Accessories", "Beanie with logo", "hat", Doubt.NONE),
        ("Hats, scarves and gloves", "Wool scarf", "scarf", Doubt.NONE),
        ("Tops", "Ribbed cardigan - Stone", "cardigan", Doubt.NONE),
        ("Trousers", "Striped pyjama trousers", "nightwear", Doubt.NONE),
        ("Top Sellers", "Pull-on pants", "bottom", Doubt.TITLE),
        ("Knitwear", "Rib knit skirt", "bottom", Doubt.NONE),
        ("Dresses/Skirts", "Wrap dress", "one-piece", Doubt.NONE),
        ("Jumpsuits", "Cord dungarees", "bottom", Doubt.NONE),
        ("Dresses & Jumpsuits", "Peto vaquero", "bottom", Doubt.NONE),
        ("Jumpsuits & Dungarees", "Satin jumpsuit", "one-piece", Doubt.NONE),
        ("Overalls", "Overall aus Satin", "one-piece", Doubt.NONE),
        ("Dresses", "Dungaree dress", "one-piece", Doubt.NONE),
        ("Shoes & Socks", "Loafer", "shoes", Doubt.NONE),
        ("", "Pepe Jeans Camiseta", "top", Doubt.TITLE),
        ("Strumpfhosen", "", "underwear", Doubt.NONE),
        ("Sleepwear", "", "nightwear", Doubt.NONE),
        ("Shoes", "Shoe polish", "not worn", Doubt.TITLE),
        ("Sale", "Linen shirt dress", "one-piece", Doubt.TITLE),
        ("T-shirts", "Little black dress", "top", Doubt.CONFLICT),
        ("Luggage & Bags > Backpacks", "Canvas backpack", "bag", Doubt.NONE),
    ],
)
def test_a_title_settles_what_the_path_leaves_open(path, title, role, doubt):
    found = classify([path], title)
    assert (found.is_settled, found.garments[0].role, found.doubt) == (True, role, doubt)


def test_a_category_in_our_own_word_is_kept():
    assert classify(["bottoms"], "Pyjama trousers", "bottoms").garments[0].category == "bottoms"
    assert classify(["other", "Bikini top"], "", "other").garments[0] == ("top", "swimwear")


def test_no_path_of_googles_outside_apparel_is_worn(mango):
    lines = (mango.parent / "google-taxonomy.txt").read_text("utf-8").splitlines()[1:]
    others = [line.split(" - ", 1) for line in lines if " - Apparel" not in line]
    first = {classify([x], "").garments[0].role for n, path in others for x in (path, GOOGLE + n)}
    assert len(others) > 5000 and first == {"not worn"}
