"""Everyday English words for the categories, and for the kinds within them."""

import functools
import re

# The words before each bar also describe photos to a text tower; `_` stands for a space there.
_WORDS = {
    "outerwear": (
        "jacket coat blazer parka trench_coat puffer_jacket waistcoat poncho | outerwear outer "
        "trenchcoat raincoat overcoat anorak vest gilet cape bomber windbreaker overshirt "
        "sportcoat"
    ),
    "tops": (
        "t-shirt shirt blouse sweater cardigan tank_top crop_top sweatshirt hoodie bodysuit | top "
        "topwear tee tshirt jumper pullover knitwear polo poloshirt camisole cami tunic "
        "turtleneck upper kurta"
    ),
    "all-body": (
        "dress jumpsuit gown playsuit | allbody onepiece romper overall dungarees sundress saree "
        "suit"
    ),
    "bottoms": (
        "trousers jeans skirt shorts leggings | bottom bottomwear pant chino jogger culotte slack "
        "sweatpant bermuda skort jegging"
    ),
    "shoes": (
        "shoes sandals boots sneakers high_heels loafers | footwear trainer heel pump flat mule "
        "clog slipper espadrille oxford bootie moccasin flop wedge"
    ),
    "bags": (
        "handbag shoulder_bag tote_bag backpack clutch_bag | bag tote clutch satchel rucksack "
        "briefcase crossbody"
    ),
    "hats": ("hat beanie cap | headwear beret fedora"),
    "scarves": ("scarf silk_scarf | scarves shawl foulard bandana kerchief stole snood"),
    "sunglasses": ("sunglasses eyeglasses | glasses eyewear"),
    "jewellery": (
        "earrings necklace bracelet ring | jewellery jewelry jewelery bangle brooch pendant "
        "anklet charm"
    ),
    "accessories": (
        "belt wallet gloves wristwatch necktie card_holder cosmetic_pouch | accessory accessories "
        "watch tie bowtie mitten headband hairband suspenders cufflink case"
    ),
    "other": (
        "perfume cosmetics bikini bra pyjamas socks cushion bedding candle umbrella furniture | "
        "other swimwear swimsuit swim lingerie underwear innerwear intimate sleepwear nightwear "
        "pajama nightgown hosiery tights beauty makeup fragrance fragance skincare home homeware "
        "decor deco gadget glassware toy gift bath bathing bed napkin kitchen"
    ),
}
PHOTO_WORDS = {
    word.replace("_", " "): category
    for category, words in _WORDS.items()
    for word in words.split("|")[0].split()
}
_CATEGORY = {
    word.removesuffix("s"): category
    for category, words in _WORDS.items()
    for word in words.split()
    if word.isalpha()
}
_GENERAL_PARENT = r"(^|(?<=[>/|]))\s*(home|[^>/|]*accessories)\s*(?=[>/|])"
_CUTS = r"\b(short|flat|boot.?cut|(high|low).?top|cap.?sleeve|tie.?dye)\b"  # look like garments
_POUCHES = r"(wallet|(coin )?purse|card ?holder|cosmetic bag|case|pouch)(e?s)?"


def kind_of(subcategory: str) -> str:
    """Pouches come in matching sets, which score well together, but a look needs only one."""
    name = subcategory.casefold()
    return "wallet" if re.fullmatch(_POUCHES, name) else name


@functools.lru_cache(4096)
def category_of(words: str) -> str | None:
    """The category that a shop's words name, or None if they name none or several.

    The parts of a path such as "Women > Shoes > Boots" must agree, unless one is `other`.
    """
    text = re.sub(r"\b(all|one)[ _-](body|piece)", r"\1\2", words.casefold())
    *parents, last = (
        {_of_phrase(phrase) for phrase in re.split(r",|&|\band\b", part)} - {None}
        for part in re.split(r">|/|\|", re.sub(_GENERAL_PARENT, "", text))
    )
    named = last.union(*(parent for parent in parents if len(parent) == 1))
    if {"other"} in [*parents, last]:
        return "other"
    return named.pop() if len(named) == 1 else None


def _of_phrase(phrase: str) -> str | None:
    """The last noun decides, as in "dress shoes", unless any is `other`, as in "bikini top"."""
    head = re.sub(_CUTS, "", re.split(r"\b(?:with|for)\b", phrase)[0])
    stems = (stem for word in re.findall("[a-z]+", head) for stem in _stems(word))
    found = [_CATEGORY[stem] for stem in stems if stem in _CATEGORY]
    return "other" if "other" in found else next(reversed(found), None)


def _stems(word: str) -> list[str]:
    return [word.removesuffix("es").removesuffix("s"), word.removesuffix("s")]
