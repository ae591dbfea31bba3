"""Small loads into the stand-in's table `t`, and what the warehouse saw of them."""

import re
from contextlib import contextmanager

from warehouse.client import wait_until

MODES = {"append": ("--mode", "append"), "upsert": ("--key", "id"), "overwrite": ("--mode", "overwrite")}
WRITE_SQL = r"^(COPY INTO|MERGE INTO|INSERT OVERWRITE) "
POLL_PATH = r"^/api/2\.0/sql/statements/[^/]+$"


def csv_load(write, load_id, mode, rows):
    """The arguments that load these (id, name) rows."""
    path = write(f"{load_id}.csv", "id,name\n" + "".join(f"{key},{name}\n" for key, name in rows))
    return path, "--table", "t", "--load-id", load_id, *MODES[mode]


def write_states(standin):
    """The state of each statement that writes rows, oldest first."""
    return [each["state"] for each in standin.statements() if re.search(WRITE_SQL, each["sql"])]


def wait_for_writes(standin, count):
    """Waits until this many writes have arrived and ended, and returns their states."""

    def ended():
        states = write_states(standin)
        return len(states) >= count and not {"PENDING", "RUNNING"} & set(states) and states

    return wait_until(ended, f"{count} writes to end")


def wait_for_request(standin, method, path):
    """Waits until such a request has been answered."""
    wait_until(lambda: any(each["status"] for each in requests_to(standin, method, path)), f"{method} {path}")


def requests_to(standin, method, path):
    return [each for each in standin.requests() if each["method"] == method and re.search(path, each["path"])]


@contextmanager
def running_load(unity, *arguments, **options):
    """Starts a load, and kills it on leaving."""
    with unity.start_load(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def files_under(unity, folder):
    paths = []
    for entry in unity.sdk.files.list_directory_contents(folder):
        paths += files_under(unity, entry.path.rstrip("/")) if entry.is_directory else [entry.path]
    return paths


def staging_volume(unity):
    """The name of the volume that lakeload made."""
    ((name,),) = unity.sql(
        f"SELECT volume_name FROM main.information_schema.volumes WHERE volume_schema = '{unity.schema}'"
    )
    return name


def staging_files(unity):
    return files_under(unity, f"/Volumes/main/{unity.schema}/{staging_volume(unity)}")
