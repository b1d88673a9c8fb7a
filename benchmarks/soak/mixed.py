"""The soak test: callers send continuously while faults are injected one after another."""

import sqlite3
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle

import psutil

from benchmarks.soak.callers import Caller
from benchmarks.soak.ledger import Entry, Fault, Stored, discrepancies
from benchmarks.soak.service import BROKEN, WORKING, Service, wait_until
from benchmarks.soak.viral import ViralMeme
from benchmarks.tables import print_table, spread
from memesift.operations.versions import promote, rollback

_CALLERS = 4
_FAULT_INTERVAL, _LOCK_SECONDS = 12, 8  # seconds between two faults, and for which the database is locked
_WORKER, _JVM = "model_service_worker", "org.pytorch.serve.ModelServer"


def soak(service: Service, seconds: int, seed: int) -> list[str]:
    callers = [Caller(service, f"{seed}-{number}") for number in range(_CALLERS)]
    faults, stop, viral = [], threading.Event(), ViralMeme(service, seed)
    with ThreadPoolExecutor(_CALLERS) as threads:
        sending = [threads.submit(caller.run, stop) for caller in callers]
        try:
            began = time.monotonic()
            viral.run()
            faults.append(Fault("a viral meme", began, time.monotonic()))
            end = time.monotonic() + seconds
            for name, cause in cycle(FAULTS.items()):
                time.sleep(_FAULT_INTERVAL)
                if (began := time.monotonic()) > end:
                    break
                cause(service)
                faults.append(Fault(name, began, time.monotonic()))
        finally:
            stop.set()
    for each in sending:
        each.result()
    entries = [entry for caller in callers for entry in caller.entries]
    _report(entries, faults)
    found = list(viral.faults())
    with closing(_database(service)) as database:
        queries = "SELECT id, ref, score FROM verdicts", "SELECT id, reason, hateful FROM labels"
        stored = Stored(*(database.execute(query).fetchall() for query in queries))
    return found + discrepancies(entries, faults, stored)


def _swap(service: Service) -> None:
    [other] = set(WORKING) - {service.answering()}
    promote(service.home, other)
    wait_until(lambda: service.answering() == other, f"version {other} answers")


def _promote_what_cannot_load(service: Service) -> None:
    def failures() -> int:
        return service.log.read_text().count(f"Version {BROKEN} cannot be loaded")

    before = failures()
    promote(service.home, BROKEN)
    wait_until(lambda: failures() > before, "the broken version has failed")
    rollback(service.home)


def _kill(service: Service, named: str) -> None:
    for process in service.descendants(named):
        process.kill()
    wait_until(lambda: not service.answering(), "/readyz says 503")
    wait_until(service.answering, "the service is back")


def _kill_the_gateway(service: Service) -> None:
    descendants = service.descendants()
    service.process.kill()
    service.process.communicate()
    service.start()
    wait_until(lambda: not any(map(_is_alive, descendants)), "the old gateway's processes have ended")


def _lock_the_database(service: Service) -> None:
    with closing(_database(service)) as database:
        database.execute("BEGIN IMMEDIATE")
        time.sleep(_LOCK_SECONDS)


FAULTS = {
    "swap": _swap,
    "kill the worker": lambda service: _kill(service, _WORKER),
    "lock the database": _lock_the_database,
    "kill the JVM": lambda service: _kill(service, _JVM),
    "promote what cannot load": _promote_what_cannot_load,
    "kill the gateway": _kill_the_gateway,
}


def _database(service: Service) -> sqlite3.Connection:
    return sqlite3.connect(service.home.settings.home / "memesift.db", timeout=60)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _report(entries: list[Entry], faults: list[Fault]) -> None:
    outcomes, lasted = defaultdict(Counter), defaultdict(list)
    for entry in entries:
        outcomes[entry.kind][entry.outcome] += 1
    for fault in faults:
        lasted[fault.name].append(fault.ended - fault.began)
    rows = [
        [kind, f"{its.total():,}", ", ".join(f"{count:,} {outcome}" for outcome, count in its.most_common())]
        for kind, its in sorted(outcomes.items(), key=lambda each: -each[1].total())
    ]
    print_table(f"{len(entries):,} memes and labels", ["kind", "sent", "answers"], rows)
    rows = [[name, str(len(seconds)), spread(seconds)] for name, seconds in lasted.items()]
    print_table("Faults", ["fault", "times", "seconds until it was over"], rows)
