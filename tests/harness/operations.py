"""What the person on call sees: the audit table, a webhook's posts, and a table's past."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.servers import serving

HOUR_MS = 3_600_000
WEEK_HOURS = 7 * 24


def audit(dest, *columns, table="lakeload.audit"):
    """The audit's rows in order of time: whole, or as tuples of these columns."""
    rows = sorted(dest.records(table), key=lambda row: (row["started_at"], row["table_name"] or ""))
    return [tuple(row[name] for name in columns) for row in rows] if columns else rows


def alerts(run):
    """The expectations that a run with --json reports as failed."""
    return [alert["expectation"] for table in run.tables for alert in table.get("alerts", [])]


def status(dest, *arguments, **options):
    """What `status --json` says of each table, by its name without the schema."""
    (result,) = dest.run("status", *arguments, "--json", **options).loads
    return {table["table"].rpartition(".")[2]: table for table in result["tables"]}


def let_hours_pass(lake, hours):
    """Moves back every time that the ledgers hold."""
    shift = round(hours * HOUR_MS)
    for path in lake.folder.glob("*/*/_lakeload/*/*.json"):
        path.write_text(
            re.sub(r"(?<=[:,\[])1\d{12}(?=[,\]}])", lambda time: str(int(time[0]) - shift), path.read_text())
        )


class Webhook(ThreadingHTTPServer):
    """Keeps what is posted. It answers with `statuses` in turn and then 200, and quotes the path as servers do."""

    def __init__(self, path):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{path}"
        self.posts = []
        self.statuses = []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers["Content-Type"] == "application/json"
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


def running_webhook(path="/hook"):
    return serving(Webhook(path))
