"""Each cloud's ways to say who is calling. Every issuer of tokens is a mock on loopback."""

import base64
import hmac
import json
from urllib.parse import parse_qs, urlencode

import pytest
import trustme
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from harness.buckets import ACCOUNT, SECRET, BucketLake
from harness.feeding import feed_csv
from harness.relay import Reply, relay

WRONG = base64.b64encode(b"not the secret of these tests").decode()
LATER = "2099-01-01T00:00:00Z"


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.file = str(tmp_path / "authority.pem")
    made.cert_pem.write_to_path(made.file)
    return made


def lands(lake, env):
    lake.env = env
    feed_csv(lake, "id\n1\n")
    assert lake.rows("t") == [(1,)]


def refusal(lake, env, code):
    lake.env = env
    run = feed_csv(lake, "id\n1\n", code=code)
    assert not any(secret in run.stdout + run.stderr for secret in (SECRET, WRONG))
    return run.stderr


def as_json(**fields):
    return Reply(200, json.dumps(fields).encode(), {"content-type": "application/json"})


def form_of(request):
    return {name: value for name, (value,) in parse_qs(request.body.decode()).items()}


def test_tls_is_verified_against_the_named_authority(bucket_lake, authority):
    cloud = bucket_lake.cloud
    with relay(cloud.port, authority=authority) as server:
        assert "SSL_CERT_FILE" in refusal(bucket_lake, cloud.env(server.endpoint), code=1)
        assert server.requests == []
        lands(bucket_lake, cloud.env(server.endpoint) | {"SSL_CERT_FILE": authority.file})


class TestS3:
    @pytest.fixture
    def lake(self, s3, tmp_path):
        return BucketLake(s3, tmp_path / "copy")

    def test_missing_and_wrong_keys_are_told_apart(self, lake, s3):
        endpoint = {"AWS_ENDPOINT_URL": s3.endpoint}
        assert "no AWS credentials are found" in refusal(lake, endpoint, code=2)
        assert "no AWS profile named typo" in refusal(lake, endpoint | {"AWS_PROFILE": "typo"}, code=2)
        assert "s3:ListBucket" in refusal(lake, s3.env() | {"AWS_SECRET_ACCESS_KEY": WRONG}, code=1)

    def test_a_profile_gives_keys_and_region(self, lake, s3, write):
        with relay(s3.port) as server:
            files = {
                "AWS_CONFIG_FILE": write("config", "[profile etl]\nregion = eu-west-3\n"),
                "AWS_SHARED_CREDENTIALS_FILE": write(
                    "keys", f"[etl]\naws_access_key_id = {ACCOUNT}\naws_secret_access_key = {SECRET}\n"
                ),
            }
            lands(lake, files | {"AWS_PROFILE": "etl", "AWS_ENDPOINT_URL_S3": server.endpoint})
        assert "/eu-west-3/s3/" in server.requests[0].headers["authorization"]

    def test_the_role_of_a_profile_is_assumed(self, lake, s3, write):
        def grant(request):
            if form_of(request).get("ExternalId") != "ours":
                return Reply(403)
            keys = f"<AccessKeyId>{ACCOUNT}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>"
            result = f"<Credentials>{keys}<Expiration>{LATER}</Expiration></Credentials>"
            return Reply(
                200, f"<AssumeRoleResponse><AssumeRoleResult>{result}</AssumeRoleResult></AssumeRoleResponse>".encode()
            )

        role = "[profile etl]\nrole_arn = arn:aws:iam::1:role/etl\nsource_profile = me\n"
        with relay(answer=grant) as sts:
            env = {
                "AWS_PROFILE": "etl",
                "AWS_ENDPOINT_URL": s3.endpoint,
                "AWS_ENDPOINT_URL_STS": sts.endpoint,
                "AWS_CONFIG_FILE": write("config", role),
                "AWS_SHARED_CREDENTIALS_FILE": write(
                    "keys", f"[me]\naws_access_key_id = me\naws_secret_access_key = {WRONG}\n"
                ),
            }
            assert "cannot be assumed" in refusal(lake, env, code=1)
            write("config", role + "external_id = ours\n")
            lands(lake, env)
        assert form_of(sts.requests[-1])["RoleArn"] == "arn:aws:iam::1:role/etl"
        assert "Credential=me/" in sts.requests[-1].headers["authorization"]

    def test_a_container_is_given_its_role(self, lake, s3):
        with relay(
            answer=lambda _: as_json(AccessKeyId=ACCOUNT, SecretAccessKey=SECRET, Token="", Expiration=LATER)
        ) as agent:
            lands(
                lake, {"AWS_ENDPOINT_URL": s3.endpoint, "AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.endpoint + "/role"}
            )

    def test_a_bucket_in_another_region_is_followed(self, lake, s3):
        def redirect(request):
            is_right = "/eu-north-1/s3/" in request.headers["authorization"]
            return request.forward() if is_right else Reply(301, headers={"x-amz-bucket-region": "eu-north-1"})

        with relay(s3.port, redirect) as server:
            lands(lake, s3.env(server.endpoint))


class TestAzure:
    @pytest.fixture
    def lake(self, azure, tmp_path):
        return BucketLake(azure, tmp_path / "copy")

    @staticmethod
    def signature():
        """An account's shared access signature."""
        fields = {
            "sp": "rwdlac",
            "ss": "b",
            "srt": "sco",
            "st": "",
            "se": LATER,
            "sip": "",
            "spr": "",
            "sv": "2019-12-12",
        }
        signed = hmac.digest(base64.b64decode(SECRET), "\n".join([ACCOUNT, *fields.values(), ""]).encode(), "sha256")
        return urlencode({name: value for name, value in fields.items() if value} | {"sig": base64.b64encode(signed)})

    def test_missing_wrong_and_foreign_keys_are_refused(self, lake, azure):
        for key, code in (("", 1), (WRONG, 1), (WRONG + "!", 2)):
            assert "AZURE_" in refusal(lake, azure.env() | {"AZURE_STORAGE_KEY": key}, code)
        foreign = f"AccountName=other;AccountKey={WRONG};BlobEndpoint={azure.endpoint}/other"
        lands(lake, azure.env() | {"AZURE_STORAGE_CONNECTION_STRING": foreign})

    def test_a_connection_string(self, lake, azure):
        text = f"AccountName={ACCOUNT};AccountKey={SECRET};BlobEndpoint={azure.endpoint}/{ACCOUNT};"
        lands(lake, {"AZURE_STORAGE_CONNECTION_STRING": text})

    def test_a_shared_access_signature(self, lake, azure):
        lands(lake, azure.env() | {"AZURE_STORAGE_KEY": "", "AZURE_STORAGE_SAS_TOKEN": "?" + self.signature()})

    def test_a_service_principal(self, lake, azure, authority):
        def admit(request):
            if request.headers.pop("authorization") != "Bearer granted":
                return Reply(401)
            request.path += ("&" if "?" in request.path else "?") + self.signature()
            return request.forward()

        with (
            relay(answer=lambda _: as_json(access_token="granted", expires_in=3600), authority=authority) as entra,
            relay(azure.port, admit, authority) as server,
        ):
            principal = {"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "etl", "AZURE_CLIENT_SECRET": WRONG}
            settings = {
                "AZURE_STORAGE_KEY": "",
                "AZURE_AUTHORITY_HOST": entra.endpoint,
                "SSL_CERT_FILE": authority.file,
            }
            lands(lake, azure.env(server.endpoint) | principal | settings)
        (asked,) = map(form_of, entra.requests)
        assert (asked["client_secret"], asked["scope"]) == (WRONG, "https://storage.azure.com/.default")


class TestGcs:
    @pytest.fixture
    def lake(self, gcs, tmp_path):
        return BucketLake(gcs, tmp_path / "copy")

    @pytest.fixture
    def issuer(self):
        def grant(request):
            if request.path == "/impersonate":
                is_known = request.headers["authorization"] == "Bearer federated"
                return as_json(accessToken="granted") if is_known else Reply(403)
            if form_of(request).get("refresh_token") == WRONG:
                return Reply(400, json.dumps({"error_description": f"{WRONG} was revoked"}).encode())
            return as_json(access_token="federated" if request.path == "/sts" else "granted", expires_in=3600)

        with relay(answer=grant) as server:
            yield server

    @pytest.fixture
    def env_of(self, gcs, write):
        def admit(request):
            return request.forward() if request.headers["authorization"] == "Bearer granted" else Reply(401)

        with relay(gcs.port, admit) as server:
            yield lambda **credentials: {
                "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": server.endpoint + "/storage/v1/",
                "GOOGLE_APPLICATION_CREDENTIALS": write("key.json", json.dumps(credentials)) if credentials else "",
            }

    def test_missing_and_incomplete_credentials_are_usage_errors(self, lake, env_of):
        assert "no Google credentials" in refusal(lake, env_of(), code=2)
        assert "a field is missing" in refusal(lake, env_of(client_secret=WRONG), code=2)
        assert "names no file" in refusal(lake, env_of() | {"GOOGLE_APPLICATION_CREDENTIALS": WRONG}, code=2)

    def test_a_service_account_signs_for_one_token(self, lake, env_of, issuer):
        key = rsa.generate_private_key(65537, 2048)
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {"client_email": "etl@example.com", "private_key_id": "1", "private_key": pem.decode()}
        lands(lake, env_of(type="service_account", token_uri=issuer.endpoint, **account))
        (asked,) = map(form_of, issuer.requests)
        _, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in asked["assertion"].split("."))
        key.public_key().verify(
            signature, asked["assertion"].rpartition(".")[0].encode(), padding.PKCS1v15(), hashes.SHA256()
        )
        assert json.loads(claims)["iss"] == "etl@example.com"

    def test_a_user_is_refused_once_revoked(self, lake, env_of, issuer):
        user = {"type": "authorized_user", "client_id": "1", "client_secret": SECRET, "token_uri": issuer.endpoint}
        assert "*** was revoked" in refusal(lake, env_of(**user, refresh_token=WRONG), code=1)
        lands(lake, env_of(**user, refresh_token="current"))

    def test_a_federated_identity_acts_as_a_service_account(self, lake, env_of, issuer, write):
        env = env_of(
            type="external_account",
            audience="pool",
            subject_token_type="jwt",
            token_url=issuer.endpoint + "/sts",
            service_account_impersonation_url=issuer.endpoint + "/impersonate",
            credential_source={"file": str(write("token", "from the pipeline\n"))},
        )
        lands(lake, env)
        assert form_of(issuer.requests[0])["subject_token"] == "from the pipeline"
