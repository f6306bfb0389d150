"""Small exports of our own, in each platform's layout."""

import gzip

import pytest

from data_pipeline.io.errors import BadRows
from data_pipeline.sources import read_source
from uscm_jax import prepare

SHOPIFY = """\
Handle,Title,Type,Tags,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Image Src,Variant Image,Status
tee,Reed tee,Tops,"sale, mens",Colour,Red,Size,S,T1,shopify,0,15.00,a.png,,active
tee,,,,,Red,,M,T2,shopify,3,20.00,b.png,,
tee,,,,,Blue,,S,,shopify,0,20.00,,,
tee,,,,,Blue,,M,T4,shopify,-1,20.00,,b.png,
tee,,,,,,,,,,,,e.png,,
boot,Moss boot,,,Title,Default Title,,,,,0,90.00,c.png,,active
coat,Dune coat,Coats,,Size,S,,,C1,shopify,4,99.00,gone.png,,draft
coat,,,,,M,,,C2,shopify,4,99.00,,,
card,Gift card,,,Title,Default Title,,,,,0,0.00,,,active
"""
NEW_HEADERS = {
    "Handle": "URL handle",
    "Variant SKU": "SKU",
    "Variant Inventory Tracker": "Inventory tracker",
    "Variant Inventory Qty": "Inventory quantity",
    "Variant Price": "Price",
    "Image Src": "Product image URL",
    "Variant Image": "Variant image URL",
}
FROM_SHOPIFY = [
    ("T1", ["T1", "T2"], "Reed tee", "tops", 20, "ok"),
    ("tee/Blue/S", ["tee/Blue/S", "T4"], "Reed tee", "tops", 20, "out of stock"),
    ("boot", ["boot"], "Moss boot", "shoes", 90, "ok"),
    ("coat", ["C1", "C2"], "Dune coat", "outerwear", 99, "hidden"),
    ("card", ["card"], "Gift card", "other", None, "no photo"),
]
WOO = """\
ID,Type,SKU,Name,Published,In stock?,Date sale price ends,Sale price,Regular price,Categories,Images,Parent
11,variation,,Reed tee - S,1,0,,,21,,,id:10
10,variable,tee,Reed tee,1,1,,,,"Sale, Clothing > Tshirts","a.png, b.png",
12,variation,tee-m,Reed tee - M,1,1,,18,21,,,tee
13,simple,boot,Moss boot,1,backorder,2001-01-31 23:59:59,50,95,Shoes,c.png,
14,simple,coat,Dune coat,-1,1,,,99,Coats,d.png,
15,grouped,kit,Kit,1,1,,,,Coats,d.png,
"""
MAGENTO = """\
sku,store_view_code,attribute_set_code,product_type,categories,name,product_online,visibility,price,special_price,base_image,additional_attributes,qty,is_in_stock,configurable_variations
tee-s,,Top,simple,,Reed tee-S-Red,1,Not Visible Individually,21,,,"color=Red,size=S",0,1,
tee-m,,Top,simple,,Reed tee-M-Red,1,Not Visible Individually,21,18,/a.png,"color=Red,size=M",5.0000,1,
tee,,Top,configurable,"Default Category/Men/Tops/Tees,Default Category/Eco",Reed tee,1,"Catalog, Search",,,/b.png,,0,1,"sku=tee-s,size=S|sku=tee-m,size=M"
tee,de,Top,configurable,,Schilf-Shirt,,,,,,,,,
boot,,Shoe,simple,Default Category/Shoes,Moss boot,1,Catalog,95,,/c.png,,3,0,
coat,,Top,simple,Default Category/Coats,Dune coat,2,Catalog,99,,/d.png,,3,1,
"""
WIX = """\
handleId,fieldType,name,productImageUrl,collection,sku,price,surcharge,visible,discountMode,discountValue,inventory
tee,Product,Reed tee,a.png;b.png,New in;Tops;Deals,,16.0,,true,PERCENT,10.0,0
tee,Variant,,,,tee-s,,,false,,,9
tee,Variant,,,,tee-m,,4.0,true,,,4
boot,Product,Moss boot,c.png,Shoes,,95.0,,true,PERCENT,0.0,OutOfStock
coat,Product,Dune coat,d.png,Coats,,99.0,,false,AMOUNT,0.0,InStock
"""
NEW_WIX = """\
handle,fieldType,name,visible,categorySlugs,media,price,inventory,sku
tee,PRODUCT,Reed tee,TRUE,new-in;t-shirts,,,,
tee,VARIANT,,TRUE,,,18,OUT_OF_STOCK,tee-s
tee,VARIANT,,TRUE,,,18,IN_STOCK,tee-m
tee,MEDIA,,,,a.png,,,
boot,PRODUCT,Moss boot,TRUE,shoes,,95,0,
boot,MEDIA,,,,c.png,,,
coat,PRODUCT,Dune coat,FALSE,coats,d.png,99,IN_STOCK,
"""
FIELDS = (
    "id item_group_id title image_link google_product_category price sale_price availability status"
)
FEED = [
    dict(zip(FIELDS.split(), row.split(","), strict=True))
    for row in (
        "tee-s,tee,Reed tee,a.png,212,21.00 EUR,18.00 EUR,out_of_stock,",
        "tee-m,tee,Reed tee,a.png,212,21.00 EUR,18.00 EUR,in stock,",
        "boot,,Moss boot,c.png,187,95.00 EUR,,preorder,",
        "coat,,Dune coat,d.png,5598,99.00 EUR,,in_stock,archived",
    )
]


def xml(form, item):
    fields = ("".join(f"<g:{x}>{y}</g:{x}>" for x, y in row.items()) for row in FEED)
    items = "".join(f"<{item}><id>urn:1</id>{each}</{item}>" for each in fields)
    return form.format('xmlns:g="http://base.google.com/ns/1.0"', items)


EXPORTS = {
    "woo.csv": WOO,
    "magento.csv": MAGENTO,
    "wix.csv": WIX,
    "new-wix.csv": NEW_WIX,
    "google.tsv": "\n".join(map("\t".join, [FEED[0], *(row.values() for row in FEED)])),
    "rss.xml.gz": xml("<rss {}><channel>{}</channel></rss>", "item"),
    "atom.xml": xml('<feed xmlns="http://www.w3.org/2005/Atom" {}>{}</feed>', "entry"),
}


@pytest.fixture
def inspected(here, uscm):
    def call(name, text):
        (here / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
        uscm("prepare", name, "--encoder", "pixels", "--out", "data")
        names = "id", "variants", "title", "category", "price", "status"
        return [tuple(map(line.get, names)) for line in uscm("inspect", "--data", "data")]

    return call


@pytest.mark.parametrize("renames", [{}, NEW_HEADERS], ids=["old", "new"])
def test_shopify(inspected, uscm, renames):
    header, rows = SHOPIFY.split("\n", 1)
    header = ",".join(renames.get(name, name) for name in header.split(","))
    assert inspected("products_export.csv", f"{header}\n{rows}") == FROM_SHOPIFY
    assert uscm("inspect", "--data", "data")[0]["gender"] == "men"


@pytest.mark.parametrize("name", EXPORTS)
def test_one_shop_reads_the_same_from_every_platform(inspected, name):
    tee, *others = inspected(name, EXPORTS[name])
    assert (len(tee[1]), tee[1][1], *tee[2:]) == (2, "tee-m", "Reed tee", "tops", 18, "ok")
    assert others == [
        ("boot", ["boot"], "Moss boot", "shoes", 95, "out of stock"),
        ("coat", ["coat"], "Dune coat", "outerwear", 99, "hidden"),
    ]


def test_photos_by_template_by_wix_id_and_in_lists(here):
    (here / "styles.csv").write_text("id,articleType\na,Shirts\n")
    catalog = prepare("styles.csv", "data", encoder="pixels", columns={"image": "{id}.png"}).catalog
    assert catalog.photo(0) == here / "a.png"
    media = f"ab12cd_{'0' * 32}~mv2.jpg"
    cells = {
        f"{media};b.png": f"https://static.wixstatic.com/media/{media}",
        "https://x.invalid/w_5,h_5/a?v=1, https://x.invalid/b": "https://x.invalid/w_5,h_5/a?v=1",
        "red, long.png": "red, long.png",
    }
    rows = (f'{n},Product,"{cell}"' for n, cell in enumerate(cells))
    (here / "wix.csv").write_text("\n".join(["handleId,fieldType,productImageUrl", *rows]))
    assert read_source(here / "wix.csv", None, {}, BadRows()).items.columns["image"] == [
        *cells.values()
    ]


def test_a_products_ids_outlast_its_sizes(here):
    rows = EXPORTS["google.tsv"].splitlines()
    (here / "feed.tsv").write_text("\n".join(rows))
    assert prepare("feed.tsv", "data", encoder="pixels").catalog.ids[0] == "tee-s"
    (here / "feed.tsv").write_text("\n".join([rows[0], *rows[2:]]))
    for _ in range(2):
        catalog = prepare("feed.tsv", "data").catalog
        assert (catalog.ids[0], catalog.rows["tee-m"]) == ("tee-s", 0)


def test_a_colour_never_borrows_anothers_photo(inspected):
    header = "Handle,Title,Option1 Name,Option1 Value,Variant Inventory Qty,Variant Price,Image Src,Variant Image"
    found = inspected(
        "export.csv", f"{header}\ntee,Tee,Color,Red,0,5,a.png,a.png\ntee,,,Blue,4,5,,"
    )
    assert [line[-1] for line in found] == ["out of stock", "no photo"]
