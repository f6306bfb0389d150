"""`python -m uscm_jax.train`, which is `uscm train`."""

import sys

from uscm_jax.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
