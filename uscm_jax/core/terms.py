"""Every term of a look's score and of the search's value, and the weights that are not learnt.

The paper's score is the value head alone, and its search climbs that score. Ours add to both:

    own   = set_share * value head + PAIR_SCALE * learnt weights @ pair similarity   models/style.py
    score = (1 - s) * own + s * LIKENESS_SCALE * likeness - sqrt(s) * clashes        taste/blend.py
    value = score + category prior - caution * clashes - scarcity + bonus     generation/steering.py

`s` is the recipe's `starter_share`; `set_share`, `caution` and `prior_weight` are in the recipe
too. Clashes fade more slowly than likeness as `s` falls, since a shop's outfits seldom show any.
"""

PAIR_SCALE = 20.0  # lets the pair term reach the size of a logit at a normal learning rate
LIKENESS_SCALE = 8.0  # from the starter's cosines to logits
MATCHED, MATCHED_RAMP = 0.62, 0.2  # pieces this alike are a set, so they cannot clash

# The best of three hats is seldom good, and would stand in look after look.
PLENTY = 16  # products of a category, for one audience
SCARCITY = 0.7  # what an optional piece must gain more, for each halving below that

PROMPT_PULL = 2.0  # on the policy, for each standard deviation of likeness to a prompt
PROMPT_CLASH = 2.0  # a season or an occasion in a prompt clashes as two such pieces would

# With the starter's share by the number of a shop's outfits, as chosen on MANGO's valid ones.
LOG_OUTFITS, STARTER_SHARES = (0, 1.7, 2.3, 3, 3.7), (1, 0.7, 0.52, 0.3, 0.13)
NEW_SEASON_SHARE = 0.75  # its least share on a catalogue that training never saw
