"""Starts `uscm serve`, and times looks for one client and then for many. Prints one JSON line."""

import argparse
import http.client
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from data_pipeline.store.prepared import PreparedData


def client(port: int, ids: list[str], seconds: float) -> list[tuple[int, float]]:
    """The status and the milliseconds of each request."""
    link, end, results = (
        http.client.HTTPConnection("127.0.0.1", port),
        time.monotonic() + seconds,
        [],
    )
    while (start := time.monotonic()) < end:
        body = json.dumps({"items": [random.choice(ids)]})
        link.request("POST", "/api/complete", body.encode(), {"Content-Type": "application/json"})
        with link.getresponse() as response:
            response.read()
        results.append((response.status, 1000 * (time.monotonic() - start)))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    ids = PreparedData.open(args.data).catalog.ids
    command = [sys.executable, "-m", "uscm_jax", "serve", "--run", args.run, "--data", args.data]
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if line.startswith("Serving on"))
            port, memory = int(address.rsplit(":", 1)[1].strip("/\n")), []
            alone = np.array(client(port, ids, 5))
            with ThreadPoolExecutor(args.clients) as pool:
                jobs = [pool.submit(client, port, ids, args.seconds) for _ in range(args.clients)]
                for _ in range(6):
                    time.sleep(args.seconds / 6)
                    memory.append(psutil.Process(server.pid).memory_info().rss // 2**20)
            together = np.concatenate([job.result() for job in jobs])
        finally:
            server.terminate()
    result = {
        "one_client_p95_ms": round(np.quantile(alone[:, 1], 0.95), 1),
        "many_clients_p95_ms": round(np.quantile(together[:, 1], 0.95), 1),
        "looks_per_second": round(len(together) / args.seconds, 1),
        "errors": int((alone[:, 0] != 200).sum() + (together[:, 0] != 200).sum()),
        "memory_mib": memory,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
