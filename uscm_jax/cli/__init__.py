"""The `uscm` command. Its modules import JAX only when a command runs."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

import tyro

from data_pipeline.io.errors import InputError
from uscm_jax.cli.demo import Demo
from uscm_jax.cli.diagnose import Diagnose
from uscm_jax.cli.evaluate import Evaluate
from uscm_jax.cli.generate import Generate
from uscm_jax.cli.inspect import Inspect
from uscm_jax.cli.prepare import Prepare
from uscm_jax.cli.report import Report
from uscm_jax.cli.revise import Revise
from uscm_jax.cli.score import Score
from uscm_jax.cli.serve import Serve
from uscm_jax.cli.study import Study
from uscm_jax.cli.suggest import Suggest
from uscm_jax.cli.train import Train

COMMANDS: dict[str, Any] = {
    command.__name__.lower(): command
    for command in (
        Demo,
        Prepare,
        Inspect,
        Train,
        Generate,
        Score,
        Suggest,
        Diagnose,
        Revise,
        Evaluate,
        Report,
        Serve,
        Study,
    )
}


def main(arguments: Sequence[str] | None = None) -> None:
    # JAX would take 75% of a GPU at once, and leave none for a server beside the night's job.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for package in ("uscm_jax", "data_pipeline"):
        logger = logging.getLogger(package)
        logger.handlers = [logging.StreamHandler()]
        logger.propagate = False
        logger.setLevel(logging.INFO)
    for library in ("absl", "asyncio"):  # through these, Orbax logs the errors that it raises
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="uscm",
            description="Wearable, well-matched looks from a shop's own export.",
            args=arguments,
            config=(tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
        ).execute()
    except InputError as error:
        sys.exit(f"uscm: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        remedy = "check the path, its permissions and the free space"
        sys.exit(f"uscm: {where}{error.strerror or error}; {remedy}")
    except KeyboardInterrupt:
        sys.exit(130)
