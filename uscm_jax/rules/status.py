"""Whether a look is fit to publish, and why not."""

import enum


class Status(enum.Enum):
    """Each value is its message, with places for the particulars."""

    OK = "ok"
    WEAK = "weak"
    NOT_WORN = "not worn"
    NOT_FOR_SALE = "not for sale: {why}"
    ALL_REJECTED = "every look found is like a rejected one"
    TOO_FEW_LOOKS = "only {found} of {wanted} different looks found"
    SEED_UNPRICED = "the seed has no price"
    SEED_OVER_BUDGET = "the seed costs more than {budget:g}"
    CANNOT_BE_WORN = "the required categories cannot be worn with the seed or with each other"
    NOT_IN_CATALOGUE = "no {categories} in the catalogue"
    NONE_LEFT = "no {categories} left by the stock and the rules"
    NO_ROOM = "no room for {categories} within {max_items} items"
    OVER_BUDGET = "no look{size} fits a budget of {budget:g}"
    NO_LOOK = "no look{size} can be made from what is left"

    def told(self, **particulars: object) -> tuple["Status", str]:
        """This status and its message."""
        return self, self.value.format(**particulars)
