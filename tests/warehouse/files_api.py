"""The Files API, over volumes kept in local folders."""

import os
import re
import uuid
from email.utils import formatdate, parsedate_to_datetime
from pathlib import Path
from typing import Any

from warehouse.errors import ApiError, invalid_parameter
from warehouse.settings import Settings
from warehouse.unity import MissingVolumeError, PermissionDeniedError, Unity
from warehouse.wire import Request, Response, Route, json_response, page

_FILE = r"/api/2\.0/fs/files(/.*)"
_DIRECTORY = r"/api/2\.0/fs/directories(/.*)"
_READ = ("READ VOLUME",)
_WRITE = ("READ VOLUME", "WRITE VOLUME")


class FilesApi:
    def __init__(self, host: str, unity: Unity, settings: Settings) -> None:
        self._host = host
        self._unity = unity
        self._settings = settings
        self._uploads = unity.data_dir / "uploads"
        self._uploads.mkdir()

    def routes(self) -> list[Route]:
        return [
            ("GET", r"/api/2\.0/fs/endpoints", self._endpoints),
            ("PUT", _FILE, self._upload),
            ("GET", _FILE, self._download),
            ("HEAD", _FILE, self._download),
            ("DELETE", _FILE, self._delete),
            ("PUT", _DIRECTORY, self._create_directory),
            ("GET", _DIRECTORY, self._list_directory),
            ("HEAD", _DIRECTORY, self._list_directory),
            ("DELETE", _DIRECTORY, self._delete_directory),
        ]

    def _endpoints(self, _request: Request) -> Response:
        """Tells the SDK to transfer files through this host in one piece, not through presigned cloud URLs."""
        scheme, hostname = self._host.split("://")
        endpoint = {"api": "FILES_API", "api_version": "2.0", "scheme": scheme, "hostname": hostname}
        return json_response({"endpoints": [endpoint]})

    def _upload(self, request: Request, path: str) -> Response:
        """The file appears whole or not at all, and of racing writers with overwrite=false exactly one wins."""
        file = self._locate(request, path, _WRITE)
        overwrite = request.argument("overwrite", "true").lower()
        if overwrite not in ("true", "false"):
            raise invalid_parameter("overwrite must be true or false.")
        upload = self._uploads / uuid.uuid4().hex
        upload.write_bytes(request.body)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            (os.replace if overwrite == "true" else os.link)(upload, file)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise _already_exists(path) from None
        finally:
            upload.unlink(missing_ok=True)
        return Response(204)

    def _download(self, request: Request, path: str) -> Response:
        try:
            with self._locate(request, path, _READ).open("rb") as file:
                modified, content = int(os.fstat(file.fileno()).st_mtime), file.read()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise _not_found(f"The file {path} is not found.") from None
        since = request.headers.get("If-Unmodified-Since")
        if since and modified > parsedate_to_datetime(since).timestamp():
            raise ApiError(412, "FAILED_PRECONDITION", f"The file {path} has been modified.")
        headers = {"Content-Type": "application/octet-stream", "Last-Modified": formatdate(modified, usegmt=True)}
        if "Range" not in request.headers:
            return Response(200, content, headers)
        start, end = _byte_range(request.headers["Range"], len(content))
        return Response(206, content[start:end], headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"})

    def _delete(self, request: Request, path: str) -> Response:
        try:
            self._locate(request, path, _WRITE).unlink()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise _not_found(f"The file {path} is not found.") from None
        return Response(204)

    def _create_directory(self, request: Request, path: str) -> Response:
        try:
            self._locate(request, path, _WRITE).mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise _already_exists(path) from None
        return Response(204)

    def _list_directory(self, request: Request, path: str) -> Response:
        children = list(self._existing_directory(request, path, _READ).iterdir())
        size = min(request.number("page_size", 1000), self._settings.page_size)
        children, token = page(children, lambda child: child.name, request.argument("page_token"), size)
        contents = [entry for child in children if (entry := self._entry(child))]
        listing = {"contents": contents, "next_page_token": token}
        return json_response({key: value for key, value in listing.items() if value})

    def _delete_directory(self, request: Request, path: str) -> Response:
        directory = self._existing_directory(request, path, _WRITE)
        if self._unity.volume_path(directory).count("/") == 4:
            raise invalid_parameter("The root of a volume cannot be deleted.")
        try:
            directory.rmdir()
        except OSError:
            reason = "FILES_API_DIRECTORY_IS_NOT_EMPTY"
            raise ApiError(400, "BAD_REQUEST", f"The directory {path} is not empty.", reason) from None
        return Response(204)

    def _entry(self, child: Path) -> dict[str, Any] | None:
        """None if the child was deleted while its directory was being listed."""
        path = self._unity.volume_path(child)
        if child.is_dir():
            return {"path": f"{path}/", "name": child.name, "is_directory": True}
        try:
            status = child.stat()
        except FileNotFoundError:
            return None
        measures = {"file_size": status.st_size, "last_modified": status.st_mtime_ns // 10**6}
        return {"path": path, "name": child.name, "is_directory": False} | measures

    def _existing_directory(self, request: Request, path: str, privileges: tuple[str, ...]) -> Path:
        directory = self._locate(request, path, privileges)
        if not directory.is_dir():
            raise _not_found(f"The directory {path} is not found.")
        return directory

    def _locate(self, request: Request, path: str, privileges: tuple[str, ...]) -> Path:
        try:
            return self._unity.local_path(request.principal, path, *privileges)
        except ValueError as error:
            raise invalid_parameter(str(error)) from None
        except MissingVolumeError as error:
            raise _not_found(str(error)) from None
        except PermissionDeniedError as error:
            raise ApiError(403, "PERMISSION_DENIED", error.detail) from None


def _byte_range(header: str, size: int) -> tuple[int, int]:
    """The half-open range that a Range header asks for."""
    if suffix := re.fullmatch(r"bytes=-(\d+)", header):
        start, end = max(size - int(suffix[1]), 0), size
    elif span := re.fullmatch(r"bytes=(\d+)-(\d*)", header):
        start, end = int(span[1]), min(int(span[2] or size) + 1, size)
    else:
        raise invalid_parameter(f"Invalid Range: {header}")
    if start >= end:
        raise ApiError(416, "OUT_OF_RANGE", f"The range {header} is outside a file of {size} bytes.")
    return start, end


def _not_found(message: str) -> ApiError:
    return ApiError(404, "NOT_FOUND", message, "FILES_API_RESOURCE_NOT_FOUND")


def _already_exists(path: str) -> ApiError:
    return ApiError(409, "ALREADY_EXISTS", f"The path {path} already exists.")
