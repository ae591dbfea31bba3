"""The official SDK keeps files in the stand-in's volumes."""

import io
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from databricks.sdk.errors import AlreadyExists, BadRequest, NotFound
from standin_helpers import send

FILES = "/api/2.0/fs/files"


def test_file_round_trip_with_an_awkward_name(sdk, volume):
    path = f"{volume}/load_id=1/a b+c%é?.bin"
    sdk.files.upload(path, io.BytesIO(b"\0\xffdata"))
    assert sdk.files.download(path).contents.read() == b"\0\xffdata"
    assert sdk.files.get_metadata(path).content_length == 6
    assert [entry.path for entry in sdk.files.list_directory_contents(f"{volume}/load_id=1")] == [path]
    sdk.files.delete(path)
    with pytest.raises(NotFound):
        sdk.files.delete(path)


def test_upload_overwrites_unless_told_not_to(sdk, volume):
    sdk.files.upload(f"{volume}/f", io.BytesIO(b"1"))
    sdk.files.upload(f"{volume}/f", io.BytesIO(b"2"))
    with pytest.raises(AlreadyExists):
        sdk.files.upload(f"{volume}/f", io.BytesIO(b"3"), overwrite=False)
    assert sdk.files.download(f"{volume}/f").contents.read() == b"2"


def test_one_of_racing_writers_wins(standin, volume):
    def put(number):
        return send(standin, "PUT", f"{FILES}{volume}/log/1?overwrite=false", bytes([number]) * 100_000).status

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(put, range(8)))
    assert sorted(statuses) == [204] + [409] * 7
    assert send(standin, "GET", f"{FILES}{volume}/log/1").body == bytes([statuses.index(204)]) * 100_000


@pytest.mark.parametrize(
    ("span", "expected"), [("2-4", b"234"), ("7-", b"789"), ("-2", b"89"), ("8-99", b"89"), ("0-0", b"0")]
)
def test_range_of_a_file_sent_in_chunks(standin, volume, span, expected):
    send(standin, "PUT", f"{FILES}{volume}/f", iter([b"01234", b"56789"]))
    reply = send(standin, "GET", f"{FILES}{volume}/f", headers={"Range": f"bytes={span}"})
    assert (reply.status, reply.body) == (206, expected)


def test_unmet_conditions_are_refused(standin, volume):
    path = f"{FILES}{volume}/f"
    send(standin, "PUT", path, b"0123")
    assert send(standin, "GET", path, headers={"Range": "bytes=4-"}).status == 416
    assert send(standin, "GET", path, headers={"If-Unmodified-Since": "Sat, 01 Jan 2000 00:00:00 GMT"}).status == 412


def test_interrupted_upload_leaves_no_file(standin, volume):
    address = urlsplit(standin.host)
    head = f"PUT {FILES}{volume}/f HTTP/1.1\r\nAuthorization: Bearer {standin.token}\r\nContent-Length: 10\r\n\r\n"
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(head.encode() + b"half")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    assert send(standin, "HEAD", f"{FILES}{volume}/f").status == 404


def test_listing_is_paged_and_one_level_deep(sdk, standin, volume):
    for name in ("a", "b", "c", "d", "e/nested"):
        sdk.files.upload(f"{volume}/{name}", io.BytesIO(b"12"))
    standin.configure(page_size=2)
    entries = [(entry.name, entry.is_directory, entry.file_size) for entry in sdk.files.list_directory_contents(volume)]
    assert entries == [*((name, False, 2) for name in "abcd"), ("e", True, None)]
    assert sum("/fs/directories/" in request["path"] for request in standin.requests()) == 3


def test_directory_is_deleted_only_when_empty(sdk, volume):
    sdk.files.create_directory(f"{volume}/a/b")
    assert list(sdk.files.list_directory_contents(f"{volume}/a/b")) == []
    with pytest.raises(BadRequest) as caught:
        sdk.files.delete_directory(f"{volume}/a")
    assert caught.value.get_error_details().error_info.reason == "FILES_API_DIRECTORY_IS_NOT_EMPTY"
    with pytest.raises(NotFound):
        sdk.files.get_metadata(f"{volume}/a")
    sdk.files.delete_directory(f"{volume}/a/b")
    with pytest.raises(NotFound):
        sdk.files.get_directory_metadata(f"{volume}/a/b")


def test_missing_volume_is_404(sdk, standin, schema, volume):
    standin.sql(f"DROP VOLUME {schema}.files")
    with pytest.raises(NotFound) as caught:
        sdk.files.upload(f"{volume}/f", io.BytesIO(b"1"))
    assert caught.value.get_error_details().error_info.reason == "FILES_API_RESOURCE_NOT_FOUND"


def test_path_must_stay_in_its_volume(standin, volume):
    assert send(standin, "PUT", f"{FILES}{volume}/../f", b"1").status == 400
