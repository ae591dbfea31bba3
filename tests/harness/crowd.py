"""Eight processes load one table at once, while another maintains it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

WRITERS, ROUNDS, ROWS = 8, 3, 20
SHARED_KEY = -1


def _persist(attempt):
    """Runs again after exit code 75, as a scheduler would."""
    for _ in range(10):
        if (run := attempt()).code != 75:
            break
    assert run.code == 0, run.stderr
    return run


def load_in_a_crowd(lake, write, mode):
    """Returns the rows (id, seq) that `t` must end with. Every load also holds the shared key."""
    created, compacted, finished = threading.Event(), threading.Event(), threading.Event()
    # An append reads no old file, so those can go at once.
    flags, upkeep = {
        "append": ((), ("--retain", "0", "--retain-changes", "0", "--force")),
        "upsert": (("--key", "id", "--order-by", "seq"), ()),
    }[mode]

    def rows_of(seq):
        return [(SHARED_KEY, seq), *((seq * ROWS + row, seq) for row in range(ROWS))]

    def load(seq):
        path = write(f"{seq}/t.csv", "id,seq\n" + "".join(f"{key},{value}\n" for key, value in rows_of(seq)))
        _persist(lambda: lake.load(path, *flags, code=None))
        created.set()

    def writer(number):
        for turn in range(ROUNDS):
            # So that loads are sure to come after a compaction, as well as before it.
            assert turn < ROUNDS - 1 or compacted.wait(120)
            load(turn * WRITERS + number)

    def maintainer():
        try:
            assert created.wait(120), "no load made the table, and maintain refuses a lake that has none"
            while not finished.is_set():
                run = _persist(lambda: lake.run("maintain", "--json", *upkeep, code=None))
                if any(table["compacted_files"] for table in json.loads(run.stdout)["tables"]):
                    compacted.set()
        finally:
            compacted.set()

    with ThreadPoolExecutor(WRITERS + 1) as pool:
        maintaining = pool.submit(maintainer)
        try:
            list(pool.map(writer, range(WRITERS)))
        finally:
            finished.set()
        maintaining.result()

    rows = [row for seq in range(WRITERS * ROUNDS) for row in rows_of(seq)]
    return sorted(rows if mode == "append" else dict(rows).items())
