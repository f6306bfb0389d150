"""Timing two programs side by side. Each runs in its own process and ends with a JSON line."""

import json
import resource
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def side_by_side(
    programs: Mapping[str, Sequence[Any]], measure: str, repeats: int
) -> dict[str, Any]:
    """Runs the programs in turn, `repeats` times, and compares the first with each of the others.

    A ratio is the median over the rounds, so a machine whose speed drifts treats all alike.
    """
    rates: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(repeats):
        for name, (script, *arguments) in programs.items():
            command = [sys.executable, str(HERE / script), *map(str, arguments)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
            rates[name].append(json.loads(output.splitlines()[-1])[measure])
            print(f"{name}: {rates[name][-1]:.4g}", file=sys.stderr)
    ours, *peers = rates
    ratios = {
        peer: [a / b for a, b in zip(rates[ours], rates[peer], strict=True)] for peer in peers
    }
    return {
        measure: {name: round(statistics.median(rate), 3) for name, rate in rates.items()},
        "ratio": {peer: round(statistics.median(ratio), 2) for peer, ratio in ratios.items()},
    }


def peak_memory_mib() -> int:
    """Of this process, on the host."""
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // unit
