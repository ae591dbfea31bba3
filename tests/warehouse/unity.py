"""What Unity Catalog knows and Spark does not: volumes, external locations, owners and grants."""

import shutil
import threading
from pathlib import Path
from typing import NamedTuple

from warehouse.errors import SqlError

CATALOG = "main"
BUCKET_SCHEMES = ("s3://", "abfss://", "gs://")
ADMIN = "admin"
LIMITED = "limited"
EVERYONE = "account users"


class Securable(NamedTuple):
    kind: str  # CATALOG, SCHEMA, TABLE, VOLUME, EXTERNAL LOCATION or METASTORE.
    path: tuple[str, ...]  # Lower case, catalog first.

    def __str__(self) -> str:
        return ".".join(self.path)

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def containers(self) -> list["Securable"]:
        """Its catalog, then its schema, as far as it has them."""
        return [Securable(kind, self.path[:depth]) for depth, kind in _CONTAINERS if depth < len(self.path)]


_CONTAINERS = ((1, "CATALOG"), (2, "SCHEMA"))
MAIN = Securable("CATALOG", (CATALOG,))
METASTORE = Securable("METASTORE", ("standin",))


class PermissionDeniedError(SqlError):
    """Warehouses word this in two ways, one of them with no [CLASS]. Both occur here, so a client meets both."""

    def __init__(self, privilege: str, securable: Securable) -> None:
        self.detail = f"User does not have {privilege} on {securable.kind.title()} '{securable}'."
        if privilege.startswith("CREATE") or securable.kind == "VOLUME":
            message = f"PERMISSION_DENIED: {self.detail}"
        else:
            message = f"[INSUFFICIENT_PERMISSIONS] Insufficient privileges:\n{self.detail} SQLSTATE: 42501"
        super().__init__(message, "42501")


class MissingVolumeError(Exception):
    """The path is well formed, but its volume does not exist."""


class Unity:
    """Safe to use from any thread. ADMIN holds every privilege; others hold what they own or were granted."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self._lock = threading.RLock()
        self._owners: dict[Securable, str] = {}
        self._urls: dict[Securable, str | None] = {}
        self._grants: set[tuple[str, str, Securable]] = set()

    def add(self, securable: Securable, owner: str, url: str | None = None) -> bool:
        """Records a new object. Returns False, changing nothing, if it is known already."""
        with self._lock:
            if securable in self._owners:
                return False
            if securable.kind == "VOLUME":
                self._volume_dir(securable).mkdir(parents=True)
            self._owners[securable] = owner
            self._urls[securable] = url
            return True

    def remove(self, securable: Securable) -> None:
        """Forgets an object with its grants and its contents, and deletes the files of volumes among them."""

        def is_removed(other: Securable) -> bool:
            return other == securable or securable in other.containers

        with self._lock:
            for removed in list(filter(is_removed, self._owners)):
                del self._owners[removed], self._urls[removed]
                if removed.kind == "VOLUME":
                    shutil.rmtree(self._volume_dir(removed))
            self._grants = {grant for grant in self._grants if not is_removed(grant[2])}

    def all_of(self, kind: str) -> list[Securable]:
        with self._lock:
            return sorted(securable for securable in self._owners if securable.kind == kind)

    def owner(self, securable: Securable) -> str:
        return self._owners.get(securable, ADMIN)

    def url(self, securable: Securable) -> str | None:
        return self._urls.get(securable)

    def grant(self, principal: str, privilege: str, securable: Securable) -> None:
        with self._lock:
            self._grants.add((principal, privilege, securable))

    def revoke(self, principal: str, privilege: str, securable: Securable) -> None:
        with self._lock:
            self._grants -= {
                (grantee, granted, target)
                for grantee, granted, target in self._grants
                if (grantee, target) == (principal, securable) and privilege in (granted, "ALL PRIVILEGES")
            }

    def grants_on(self, securable: Securable) -> list[tuple[str, str, Securable]]:
        """(principal, privilege, object) for the grants on `securable` and those it inherits."""
        scope = [*securable.containers, securable]
        with self._lock:
            return sorted(grant for grant in self._grants if grant[2] in scope)

    def holds(self, principal: str, privilege: str, securable: Securable) -> bool:
        if principal in (ADMIN, self.owner(securable)):
            return True
        sufficient = {privilege} if privilege == "MANAGE" else {privilege, "ALL PRIVILEGES"}
        return any(who in (principal, EVERYONE) and what in sufficient for who, what, _ in self.grants_on(securable))

    def require(self, principal: str, securable: Securable, *privileges: str) -> None:
        """Raises for the first missing privilege, starting with USE on the catalog and the schema."""
        needed = [(f"USE {container.kind}", container) for container in securable.containers]
        for privilege, target in needed + [(privilege, securable) for privilege in privileges]:
            if not self.holds(principal, privilege, target):
                raise PermissionDeniedError(privilege, target)

    def can_see(self, principal: str, securable: Securable) -> bool:
        """Whether listings show the object to `principal`."""
        usable = all(self.holds(principal, f"USE {outer.kind}", outer) for outer in securable.containers)
        revealing = {"SCHEMA": ["USE SCHEMA"], "TABLE": ["SELECT", "MODIFY"], "VOLUME": ["READ VOLUME", "WRITE VOLUME"]}
        return usable and any(self.holds(principal, privilege, securable) for privilege in revealing[securable.kind])

    def local_path(self, principal: str, volume_path: str, *privileges: str) -> Path:
        """Where /Volumes/catalog/schema/volume/... is kept. Raises ValueError if the path has another shape."""
        parts = [part for part in volume_path.removeprefix("dbfs:").split("/") if part]
        if len(parts) < 4 or parts[0] != "Volumes" or {".", ".."} & set(parts) or "\0" in volume_path:
            raise ValueError(f"Invalid path {volume_path!r}: expected /Volumes/<catalog>/<schema>/<volume>/...")
        volume = Securable("VOLUME", tuple(part.lower() for part in parts[1:4]))
        if volume not in self._owners:
            raise MissingVolumeError(f"Volume '{volume}' does not exist.")
        self.require(principal, volume, *privileges)
        return self._volume_dir(volume).joinpath(*parts[4:])

    def bucket_path(self, url: str) -> Path:
        """The stand-in reaches no bucket. It reads the copy that a test keeps here."""
        parts = url.replace("://", "/", 1).split("/")
        if ".." in parts:
            raise ValueError(f"Invalid URL {url!r}")
        return self.data_dir.joinpath("Buckets", *parts)

    def volume_path(self, local_path: Path) -> str:
        return f"/{local_path.relative_to(self.data_dir)}"

    def _volume_dir(self, volume: Securable) -> Path:
        return self.data_dir.joinpath("Volumes", *volume.path)
