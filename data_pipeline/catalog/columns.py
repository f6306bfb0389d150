"""The columns that `prepare` adds. No header can give these names, since they hold spaces."""

PHOTO_DIGEST = "photo digest"
COLOURS = "photo colours"
EXTERNAL = "from outside"
GARMENT, WEAR = "garment name", "garment wear"
DOUBT = "category doubt"
HIDDEN = "is hidden"
FLAW = "product flaw"  # why a product is never added, whatever its stock
OTHER_ID = "other id"  # of a variant
ALIASES = "other ids"  # of a product, one a line
PRODUCT = "product id"  # of a variant
