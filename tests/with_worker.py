"""`python with_worker.py ARGUMENTS` is the `declarative` command with a worker from its first page."""

import asyncio

from declarative.engine.workers import Workers, process
from declarative.engine.workers.process import Worker

real_read = Workers.read
# Tests keep all cores busy, and must know that the worker has read their pages.
EAGER = {"_PROGRAM": process._PROGRAM.replace("SCHED_IDLE", "SCHED_OTHER"), "_PATIENCE_SECONDS": 5.0}


async def read_once_a_worker_is_up(workers, recipe, page):
    if not workers._workers:
        workers._workers.append(Worker())
    worker = workers._workers[0]
    while not worker.is_ready and not worker._talking.done():
        await asyncio.sleep(0.01)
    return await real_read(workers, recipe, page)


if __name__ == "__main__":
    from declarative.cli import main

    Workers.read = read_once_a_worker_is_up
    vars(process).update(EAGER)
    main()
