"""Looking for a secret in all that a run leaves."""

import io

import pyarrow.parquet as pq

# Every secret of these tests starts and ends with it, so that one that is cut short or encoded still shows.
MARK = "zq7hush"
SECRET = f"{MARK}-0123456789-abcdefghijklmnopqrstuvwxyz-0123456789-abcdefghijklmnopqrstuvwxyz-{MARK}"


def readable(name, content):
    """A stored file as text. Parquet is compressed, and would hide a secret from a search of its bytes."""
    if content.startswith(b"PAR1") and content.endswith(b"PAR1") and len(content) > 8:
        return f"{name} {pq.read_table(io.BytesIO(content)).to_pylist()}"
    return f"{name} {content.decode('latin-1')}"


def stored(folder):
    return [readable(path, path.read_bytes()) for path in folder.rglob("*") if path.is_file()]


def leaks(*texts, mark=MARK):
    """The surroundings of the mark in each text that has it."""
    return [text[max(text.find(mark) - 200, 0) : text.find(mark) + 100] for text in map(str, texts) if mark in text]
