"""One worker behind a bounded queue. Requests that wait together and are alike share a batch."""

import queue
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

BATCH = 32

Work = Callable[[Any, Sequence[Any]], Sequence[Any]]  # options and requests, to their results


class _Ticket(NamedTuple):
    kind: tuple[Work, Hashable]
    request: Any
    result: Future


class Batcher:
    def __init__(self, capacity: int = 64) -> None:
        self._waiting = queue.Queue[_Ticket](capacity)
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, work: Work, options: Hashable, request: Any) -> Future:
        """Raises `queue.Full` when too many are waiting."""
        ticket = _Ticket((work, options), request, Future())
        self._waiting.put_nowait(ticket)
        return ticket.result

    def _serve(self) -> None:
        while True:
            tickets = [self._waiting.get()]
            while len(tickets) < BATCH and not self._waiting.empty():
                tickets.append(self._waiting.get())
            tickets = [each for each in tickets if each.result.set_running_or_notify_cancel()]
            for kind in dict.fromkeys(each.kind for each in tickets):
                self._answer([each for each in tickets if each.kind == kind])

    def _answer(self, tickets: list[_Ticket]) -> None:
        work, options = tickets[0].kind
        try:
            results = work(options, [each.request for each in tickets])
        except Exception as error:
            if len(tickets) == 1:
                tickets[0].result.set_exception(error)
            else:  # one bad request must not fail its neighbours
                self._answer(tickets[::2])
                self._answer(tickets[1::2])
        else:
            for ticket, result in zip(tickets, results, strict=True):
                ticket.result.set_result(result)
