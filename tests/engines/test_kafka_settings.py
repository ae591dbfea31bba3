"""librdkafka's settings are passed through, so SASL and TLS work, and secrets stay secret."""

import pytest
import trustme

from harness.kafka import PASSWORD, USER
from harness.kafka_events import inserted, inserts, live_rows
from harness.table_folder import contents

WRONG_PASSWORD = "not-the-right-staple"


def login(broker, protocol):
    password = {"sasl.username": USER, "sasl.password": PASSWORD}
    trust = {"ssl.ca.location": broker.authority}
    identity = dict.fromkeys(("ssl.certificate.location", "ssl.key.location"), broker.client_identity)
    return {"security.protocol": protocol} | {
        "SASL_PLAINTEXT": password | {"sasl.mechanism": "PLAIN"},
        "SASL_SSL": password | trust | {"sasl.mechanism": "SCRAM-SHA-512"},
        "SSL": trust | identity,
    }[protocol]


@pytest.fixture(params=["url", "file"])
def source(request, broker, topic, write):
    """Gives the arguments that read a topic of one row, with the settings in the URL or in a file."""
    topic.send(*inserts([1]))

    def arguments(protocol, changes=None):
        settings = login(broker, protocol) | (changes or {})
        if request.param == "url":
            return [broker.url(topic.name, protocol, settings)]
        lines = "".join(f"{name}={value}\n" for name, value in settings.items())
        return [broker.url(topic.name, protocol), "--kafka-config", write("client.properties", lines)]

    return arguments


def assert_kept_secret(secret, run, lake):
    assert secret not in run.stdout + run.stderr
    assert [path for path, content in contents(lake.folder).items() if secret.encode() in (content or b"")] == []


@pytest.mark.parametrize("protocol", ["SASL_PLAINTEXT", "SASL_SSL", "SSL"])
def test_a_listener_that_needs_a_login_is_read(lake, source, protocol):
    run = lake.load(*source(protocol))
    assert live_rows(lake) == inserted([1])
    assert_kept_secret(PASSWORD, run, lake)


@pytest.mark.parametrize("protocol", ["SASL_PLAINTEXT", "SASL_SSL"])
def test_a_wrong_password_needs_a_person_and_is_not_printed(lake, source, protocol):
    run = lake.load(*source(protocol, {"sasl.password": WRONG_PASSWORD}), code=1)
    assert "authentication failed" in run.stderr.lower()
    assert_kept_secret(WRONG_PASSWORD, run, lake)


def test_a_broker_that_another_authority_signed_is_not_trusted(lake, source, write):
    stranger = write("stranger.pem", trustme.CA().cert_pem.bytes())
    run = lake.load(*source("SASL_SSL", {"ssl.ca.location": stranger}), code=1)
    assert "certificate" in run.stderr
    assert lake.tables() == []
    assert_kept_secret(PASSWORD, run, lake)


def test_an_unknown_setting_is_named_without_the_password(lake, source):
    run = lake.load(*source("SASL_PLAINTEXT", {"sasl.pasword": PASSWORD}), code=2)
    assert "sasl.pasword" in run.stderr
    assert_kept_secret(PASSWORD, run, lake)


@pytest.mark.parametrize("command", [["check"], ["load", "--dry-run"]], ids=["check", "dry run"])
def test_a_rehearsal_tries_the_login_and_does_not_print_the_password(lake, source, command):
    assert_kept_secret(PASSWORD, lake.run(*command, *source("SASL_SSL")), lake)
    refused = lake.run(*command, *source("SASL_SSL", {"sasl.password": WRONG_PASSWORD}), code=1)
    assert_kept_secret(WRONG_PASSWORD, refused, lake)


def test_a_source_with_no_topic_is_refused_without_the_password(lake, broker):
    run = lake.load(broker.url("", "SASL_PLAINTEXT", login(broker, "SASL_PLAINTEXT")), code=2)
    assert "topic" in run.stderr.lower()
    assert_kept_secret(PASSWORD, run, lake)


@pytest.mark.parametrize(
    ("name", "value"),
    [("auto.offset.reset", "latest"), ("enable.auto.commit", "true"), ("isolation.level", "read_uncommitted")],
)
def test_a_setting_that_decides_what_is_read_is_refused(lake, broker, topic, name, value):
    assert name in lake.load(broker.url(topic.name, settings={name: value}), code=2).stderr
