"""A year of hourly runs in a history, and many jobs under --forever.

    python tests/bench/history.py year FOLDER [RECORDS]
    python tests/bench/history.py forever FOLDER [JOBS] [RUNS]

Times are processor time. The year's rows are written straight into the tables, as a run would write them, since
8,760 real runs take hours. The runs that are timed, and all that is read, go through the product.
"""

import random
import resource
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from declarative.base.jsontext import compact
from declarative.base.secrets import Secrets
from declarative.engine.log import RunLog
from declarative.engine.outcome import Outcome
from declarative.output.counts import RecordCounts
from declarative.output.history.file import HistoryFile
from declarative.output.history.recording import RunFacts, RunRecords, job_id, record_run, record_snapshot
from declarative.output.history.sink import HistorySink
from declarative.output.records.collect import Provenance, Record

HOURS = 365 * 24
WORDS = "Harbour Nordic Classic Compact Marine Anchor Rope Lamp Winch Shackle Fender Paint Cleat Pump Chart".split()


def products(count, chance):
    return [
        {
            "sku": f"SKU-{number:06}",
            "name": " ".join(chance.sample(WORDS, 4)),
            "brand": chance.choice(WORDS),
            "price": chance.randrange(500, 200_000) / 100,
            "stock": chance.choice(["In stock", "Sold out"]),
            "_url": f"https://shop.example/products/item-{number:06}",
        }
        for number in range(count)
    ]


def reprice(records, chance):
    for number in chance.sample(range(len(records)), len(records) // 100):
        old = records[number]["price"]
        records[number]["price"] = round(old * chance.uniform(0.9, 1.1) + 0.01, 2)
        yield number + 1, old, records[number]["price"]


def write_year(path, records, chance, start):
    with closing(HistoryFile(path, writes=True)) as file, file.transaction():
        job = job_id(file, "prices")
        facts = {"ok": True, "pages": len(records) // 20, "records": len(records), "seconds": 12.5}
        run = record_run(file, job, RunFacts(time=start, **facts))
        record_snapshot(file, job, run, RunRecords(read=records, key=["sku"], fields=list(records[0])))
        for hour in range(1, HOURS):
            run = record_run(file, job, RunFacts(time=start + timedelta(hours=hour), **facts))
            for row, old, new in reprice(records, chance):
                insert = "INSERT INTO _changes (run, record, kind, field, old, new) VALUES (?, ?, 1, 'price', ?, ?)"
                file.execute(insert, run, row, compact(old), compact(new))
        file.execute("UPDATE _runs SET added = 0, changed = ?, removed = 0 WHERE id > 1", len(records) // 100)
        file.execute("UPDATE _records SET changed_run = (SELECT max(run) FROM _changes WHERE record = _records.id)")
        file.execute("UPDATE _jobs SET compared_run = ?", run)
        for row, record in enumerate(records, 1):
            file.execute("UPDATE _records SET data = ? WHERE id = ?", compact(record), row)


def record_one_run(path, records, started):
    """All that --history adds to a run, from opening and checking the file to closing it."""
    began = time.process_time()
    with closing(HistoryFile(path, writes=True)) as file:
        schema = {name: {} for name in records[0]}
        sink = HistorySink(
            file, "prices", RunLog(Secrets({})), Outcome(), key=["sku"], show=(), schema=schema, started=started
        )
        for number, record in enumerate(records):
            sink.add(Record(record, Provenance((number // 20, number))))
            sink._log.records += 1
        RecordCounts.of(sink.old_records()), sink.new_counts()
        sink.prepare()
        sink.commit(is_whole=True)
        sink.conclude(is_whole=True, is_told=True)
    return time.process_time() - began


def command_seconds(*arguments):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    subprocess.run([sys.executable, "-m", "declarative", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return spent() - before


def year(folder, count=2000):
    chance, path, now = random.Random(1), folder / f"year-{count}.sqlite", datetime.now(UTC)
    path.unlink(missing_ok=True)
    records = products(count, chance)
    write_year(path, records, chance, now - timedelta(hours=HOURS + 4))
    runs = []
    for hours in (4, 3, 2, 1):
        list(reprice(records, chance))
        runs.append(record_one_run(path, records, now - timedelta(hours=hours)))
    report = folder / f"year-{count}.html"
    print(f"{count:,} records: the file has {path.stat().st_size / 1e6:.1f} MB")
    print(f"recording a run: {sorted(runs[1:])[1]:.3f} s")
    print(f"one series: {command_seconds('history', path, 'SKU-000042', '--field', 'price'):.2f} s")
    print(f"the report: {command_seconds('report', path, '-O', report):.2f} s, {report.stat().st_size / 1e6:.2f} MB")
    print(f"records in it: {report.read_text().count('<details'):,}")


def forever(folder, jobs=200, runs=600):
    (folder / "page.html").write_text("<li><b>A</b><i>1</i>")
    (folder / "s.pipet").write_text("curl file:page.html\nrows: li\n  sku: b\n  price: i | @number\n")
    tables = "".join(f"[jobs.job{number}]\n" for number in range(jobs))
    (folder / "many.toml").write_text(f'spec = "s.pipet"\nkey = "sku"\nevery = "1s"\nreport = "r.html"\n{tables}')
    command = [sys.executable, "-m", "declarative", "many.toml", "--forever"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        for number in range(1, runs + 1):
            line = process.stderr.readline()
            assert b": ok" in line, line
            if number % (runs // 6) == 0:
                parent = psutil.Process(process.pid)
                print(f"{number} runs: {parent.memory_info().rss / 2**20:.1f} MiB, {parent.num_fds()} open files")
        process.terminate()


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    {"year": year, "forever": forever}[sys.argv[1]](Path(sys.argv[2]), *map(int, sys.argv[3:]))
