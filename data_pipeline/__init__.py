"""Files in, arrays out: catalogues, photos and outfits become a prepared folder."""
