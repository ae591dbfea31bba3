"""Servers that stand for the three clouds' buckets, and lakes in them. Files are moved with Arrow's own clients."""

import base64
import json
import os
import shutil
import signal
import urllib.parse
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from deltalake import DeltaTable
from pyarrow import fs

from harness.destinations import Lake
from harness.servers import HOST, Server, installed, is_listening, reserved_port

ACCOUNT = "lakeloadtests"
SECRET = base64.b64encode(b"only for these tests, on loopback").decode()


class Cloud:
    """A running server. Paths are BUCKET/KEY."""

    def __init__(self, port):
        self.port = port
        self.endpoint = f"http://{HOST}:{port}"

    def url(self, path):
        return f"{self.scheme}://{path}"

    def new_bucket(self):
        name = f"b{uuid.uuid4().hex[:12]}"
        self.create_bucket(name)
        return name

    def create_bucket(self, name):
        self.files.create_dir(name)

    def put(self, path, content):
        """Returns the URL."""
        with self.files.open_output_stream(path, compression=None) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
        return self.url(path)

    def get(self, path):
        with self.files.open_input_stream(path, compression=None) as stream:
            return stream.read()

    def walk(self, folder):
        found = self.files.get_file_info(fs.FileSelector(folder, recursive=True, allow_not_found=True))
        return sorted(each.path.removeprefix(folder + "/") for each in found if each.is_file)


class S3(Cloud):
    scheme = "s3"

    @property
    def files(self):
        return fs.S3FileSystem(
            access_key=ACCOUNT,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    def env(self, endpoint=None):
        return {
            "AWS_ENDPOINT_URL": endpoint or self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCOUNT,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }


class Azure(Cloud):
    scheme = "abfss"

    @property
    def files(self):
        places = {f"{kind}_storage_authority": f"{HOST}:{self.port}" for kind in ("blob", "dfs")}
        schemes = {f"{kind}_storage_scheme": "http" for kind in ("blob", "dfs")}
        return fs.AzureFileSystem(ACCOUNT, account_key=SECRET, **places, **schemes)

    def url(self, path):
        container, slash, key = path.partition("/")
        return f"abfss://{container}@{ACCOUNT}.dfs.core.windows.net{slash}{key}"

    def env(self, endpoint=None):
        return {"AZURE_STORAGE_ENDPOINT": f"{endpoint or self.endpoint}/{ACCOUNT}", "AZURE_STORAGE_KEY": SECRET}


class Gcs(Cloud):
    scheme = "gs"

    @property
    def files(self):
        return fs.GcsFileSystem(anonymous=True, scheme="http", endpoint_override=f"{HOST}:{self.port}")

    def create_bucket(self, name):
        self._post("/storage/v1/b", json.dumps({"name": name}).encode())

    def put(self, path, content):
        bucket, _, key = path.partition("/")
        address = f"/upload/storage/v1/b/{bucket}/o?uploadType=media&name={urllib.parse.quote(key, safe='')}"
        self._post(address, content.encode() if isinstance(content, str) else content)
        return self.url(path)

    def env(self, endpoint=None):
        return {"STORAGE_EMULATOR_HOST": endpoint or self.endpoint}

    def _post(self, address, body):
        request = urllib.request.Request(self.endpoint + address, body, {"Content-Type": "application/json"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


@contextmanager
def running_s3(folder):
    identity = {"name": "tests", "credentials": [{"accessKey": ACCOUNT, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as stack:
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = {name: stack.enter_context(reserved_port()) for name in names}
        command = [
            *(installed("LAKELOAD_BUCKET_TOOLS") / "bin/weed", "server", f"-dir={folder}", "-master.telemetry=false"),
            *(f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}", "-s3", "-s3.config=s3.json"),
            *("-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-master.raftHashicorp", "-master.electionTimeout=500ms", "-master.heartbeatInterval=100ms"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=2000", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        port = ports["s3.port"]
        # Each bucket would otherwise start with seven volumes.
        env = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        # It has no setting for the place of these.
        for part in ("master", "volume", "filer", "s3"):
            stack.callback(Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port']}.sock").unlink, missing_ok=True)
        stack.enter_context(Server(command, folder / "log", lambda: is_listening(port), signal.SIGKILL, env=env))
        yield S3(port)


@contextmanager
def running_azure(folder):
    with reserved_port() as port:
        command = [
            *(
                installed("LAKELOAD_BUCKET_TOOLS") / "bin/node",
                installed("LAKELOAD_AZURITE") / "node_modules/.bin/azurite-blob",
            ),
            *("--blobHost", HOST, "--blobPort", str(port), "--disableTelemetry", "--inMemoryPersistence", "--silent"),
            "--skipApiVersionCheck",
        ]
        env = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{SECRET}"}
        with Server(command, folder / "log", lambda: is_listening(port), signal.SIGKILL, env=env):
            yield Azure(port)


@contextmanager
def running_gcs(folder):
    with reserved_port() as port:
        command = [
            *(
                installed("LAKELOAD_FAKE_GCS") / "fake-gcs-server",
                "-backend=memory",
                "-scheme=http",
                "-log-level=error",
            ),
            *(f"-host={HOST}", f"-port={port}", f"-public-host={HOST}:{port}", f"-external-url=http://{HOST}:{port}"),
        ]
        with Server(command, folder / "log", lambda: is_listening(port), signal.SIGKILL):
            yield Gcs(port)


class BucketLake(Lake):
    """A lake in a new bucket. deltalake reads it on S3 itself, and elsewhere from a copy in `folder`."""

    def __init__(self, cloud, folder):
        super().__init__(folder)
        self.cloud = cloud
        self.bucket = cloud.new_bucket()
        self.root = f"{self.bucket}/lake"
        self.url = cloud.url(self.root)
        self.env = cloud.env()

    def key(self, table):
        return f"{self.root}/{self.path(table).relative_to(self.folder)}"

    def delta(self, table, version=None):
        if self.cloud.scheme == "s3":
            options = self.cloud.env() | {"AWS_ALLOW_HTTP": "true"}
            return DeltaTable(self.cloud.url(self.key(table)), version=version, storage_options=options)
        shutil.rmtree(self.path(table), ignore_errors=True)
        for name in self.cloud.walk(self.key(table)):
            (self.path(table) / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path(table) / name).write_bytes(self.cloud.get(f"{self.key(table)}/{name}"))
        return super().delta(table, version)

    def tables(self):
        paths = [name.split("/") for name in self.cloud.walk(f"{self.root}/{self.schema}")]
        return sorted({path[0] for path in paths if path[1] == "_delta_log"})

    def drop(self, table):
        for name in self.cloud.walk(self.key(table)):
            self.cloud.files.delete_file(f"{self.key(table)}/{name}")
