"""Every term of a look's score and of the search's value, and the weights that are not learnt.

The paper's score is the value head alone, and its search climbs that score. Ours add to both:

    own   = set_share * value head + PAIR_SCALE * learnt weights @ pair similarity   models/style.py
    score = (1 - s) * own + s * LIKENESS_SCALE * likeness - sqrt(s) * clashes        taste/blend.py
    worth = appeal - RISK_COST * risk - SAMENESS_COST * sameness                     taste/critic.py
    value = score + critic_weight * worth + category prior + bonus            generation/steering.py

`s` is the recipe's `starter_share`; `set_share`, `critic_weight` and `prior_weight` are in the
recipe too. Clashes fade more slowly than likeness as `s` falls, since outfits seldom show any.
"""

PAIR_SCALE = 20.0  # lets the pair term reach the size of a logit at a normal learning rate
LIKENESS_SCALE = 8.0  # from the starter's cosines to logits
MATCHED, MATCHED_RAMP = 0.62, 0.2  # pieces this alike are a set, so they cannot clash

CRITIC_WEIGHT = 2.0  # in the default recipe
RISK_COST = 16.0  # judges' preference goes by the risk's logarithm, whose slope this is at 0.06
SAMENESS_COST = 0.25  # for two garments of one colour: that is safe, but a shop of it is dull
STARTER_WHIM = 1.3  # noise on its intents, or every seed would get the same few safe pieces
AIMED_APPROVAL, MENDS = 0.9, 3  # a look under the first gets up to this many more tries

# The critic sees one look at a time, and would put the best of three watches into half of them.
PLENTY = 16  # products of a category
SCARCITY = 1.0  # a negative bonus on an optional piece, for each halving below that

PROMPT_PULL = 2.0  # on the policy, for each standard deviation of likeness to a prompt
PROMPT_CLASH = 2.0  # a season or an occasion in a prompt clashes as two such pieces would

# With the starter's share by the number of a shop's outfits, as chosen on MANGO's valid ones.
LOG_OUTFITS, STARTER_SHARES = (0, 1.7, 2.3, 3, 3.7), (1, 0.7, 0.52, 0.3, 0.13)
NEW_SEASON_SHARE = 0.75  # its least share on a catalogue that training never saw
