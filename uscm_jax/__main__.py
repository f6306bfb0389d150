from uscm_jax.cli import main

main()
