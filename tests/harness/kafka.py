"""A real Kafka broker in KRaft mode, with a listener for each way to log in, and its topics."""

import json
import uuid
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import trustme
from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec
from cryptography.hazmat.primitives import serialization

from harness.servers import HOST, Server, is_listening, java, prepare, reserved_port, save_properties

USER = "loader"
PASSWORD = "correct-horse-battery"
# SASL_PLAINTEXT takes PLAIN, SASL_SSL takes SCRAM-SHA-512, and SSL takes a client's certificate.
PROTOCOLS = ("PLAINTEXT", "SASL_PLAINTEXT", "SSL", "SASL_SSL")
TIMEOUT_SECONDS = 60


@contextmanager
def running_broker(folder):
    with ExitStack() as stack:
        ports = {name: stack.enter_context(reserved_port()) for name in (*PROTOCOLS, "CONTROLLER")}
        broker = Broker(folder, ports)
        with broker.server:
            yield broker


class Broker:
    def __init__(self, folder, ports):
        self.ports = ports
        self.authority, self.client_identity = folder / "authority.pem", folder / "client.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        _save_identity(authority.issue_cert(HOST), folder / "broker.pem")
        _save_identity(authority.issue_cert(USER), self.client_identity)

        settings = save_properties(folder / "broker.properties", self._settings(folder))
        account = f"--add-scram=SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        prepare(java("kafka.tools.StorageTool", "format", "-c", settings, "-t", "lakeloadTestsClusterAA", account))
        self.server = Server(java("kafka.Kafka", settings), folder / "broker.log", self._is_ready)

    def address(self, protocol="PLAINTEXT"):
        return f"{HOST}:{self.ports[protocol]}"

    def url(self, topics, protocol="PLAINTEXT", settings=None):
        """A source for lakeload."""
        return f"kafka://{self.address(protocol)}/{topics}" + (f"?{urlencode(settings)}" if settings else "")

    def client_settings(self):
        return {"bootstrap.servers": self.address(), "enable.metrics.push": False, "log_level": 0}

    def admin(self, request, *arguments):
        """Makes a request of Kafka's admin client, and returns the answer for each thing that it names."""
        client = AdminClient(self.client_settings())
        return [answer.result(TIMEOUT_SECONDS) for answer in getattr(client, request)(*arguments).values()]

    def topic_names(self):
        return set(AdminClient(self.client_settings()).list_topics(timeout=TIMEOUT_SECONDS).topics)

    def consumer_groups(self):
        client = AdminClient(self.client_settings())
        return [group.group_id for group in client.list_consumer_groups().result(TIMEOUT_SECONDS).valid]

    def new_topic(self, name=None, partitions=1):
        topic = Topic(self, name or unique_name())
        topic.create(partitions)
        return topic

    @contextmanager
    def stopped(self):
        self.server.stop()
        try:
            yield
        finally:
            self.server.start()

    def _is_ready(self):
        if not all(map(is_listening, self.ports.values())):
            return False
        try:
            return bool(AdminClient(self.client_settings()).list_topics(timeout=2).brokers)
        except KafkaException:
            return False

    def _settings(self, folder):
        login = "org.apache.kafka.common.security.{}LoginModule required {};"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": folder / "data",
            "listeners": ",".join(f"{name}://{self.address(name)}" for name in self.ports),
            "advertised.listeners": ",".join(f"{name}://{self.address(name)}" for name in self.ports),
            "listener.security.protocol.map": ",".join(["CONTROLLER:PLAINTEXT", *(f"{p}:{p}" for p in PROTOCOLS)]),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
            "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": login.format(
                "plain.Plain", f'user_{USER}="{PASSWORD}"'
            ),
            "listener.name.sasl_ssl.sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": login.format("scram.Scram", ""),
            "listener.name.ssl.ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
            "num.network.threads": 1,
            "num.io.threads": 2,
        }


def unique_name():
    return f"k{uuid.uuid4().hex[:12]}"


class Topic:
    """A message is (key, value) or (key, value, headers). Bytes and None are sent as they are, and the rest as JSON."""

    def __init__(self, broker, name):
        self.broker, self.name, self.url = broker, name, broker.url(name)

    def create(self, partitions=1):
        self.broker.admin("create_topics", [NewTopic(self.name, partitions)])
        self._wait_for(partitions)

    def grow(self, partitions):
        self.broker.admin("create_partitions", [NewPartitions(self.name, partitions)])
        self._wait_for(partitions)

    def delete(self):
        self.broker.admin("delete_topics", [self.name])
        self.broker.server.wait_until(lambda: self.name not in self.broker.topic_names(), "the topic to go")

    def expire(self, before, partition=0):
        """Removes the messages before this offset, as retention would."""
        self.broker.admin("delete_records", [TopicPartition(self.name, partition, before)])

    def send(self, *messages, partition=0, **settings):
        producer = Producer(self.broker.client_settings() | {"max.in.flight": 1} | settings)
        self._deliver(producer, messages, partition)

    @contextmanager
    def transaction(self, *messages, commit):
        """Sends messages in a transaction that stays open inside the block."""
        producer = Producer(self.broker.client_settings() | {"transactional.id": unique_name()})
        producer.init_transactions(TIMEOUT_SECONDS)
        producer.begin_transaction()
        self._deliver(producer, messages, 0)
        yield
        (producer.commit_transaction if commit else producer.abort_transaction)(TIMEOUT_SECONDS)
        # The broker answers before it has written the marker that ends the transaction.
        self.broker.server.wait_until(lambda: self._is_stable(0), "the transaction to end")

    def values(self):
        """Each partition's values as bytes, or None for a tombstone."""
        metadata = AdminClient(self.broker.client_settings()).list_topics(timeout=TIMEOUT_SECONDS)
        unread = set(metadata.topics[self.name].partitions) if self.name in metadata.topics else set()
        values = {partition: [] for partition in unread}
        with self._consumer() as consumer:
            consumer.assign([TopicPartition(self.name, partition, 0) for partition in unread])
            while unread:
                message = consumer.poll(TIMEOUT_SECONDS)
                if not message.error():
                    values[message.partition()].append(message.value())
                    continue
                assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                unread.discard(message.partition())
        return values

    def _consumer(self):
        # Assigned partitions and no commits: the group is never joined.
        reading = {"group.id": "unused", "enable.auto.commit": False, "enable.partition.eof": True}
        return Consumer(self.broker.client_settings() | reading | {"fetch.wait.max.ms": 10})

    def _is_stable(self, partition):
        def end(level):
            client = AdminClient(self.broker.client_settings())
            request = {TopicPartition(self.name, partition): OffsetSpec.latest()}
            (answer,) = client.list_offsets(request, isolation_level=level).values()
            return answer.result(TIMEOUT_SECONDS).offset

        return end(IsolationLevel.READ_COMMITTED) == end(IsolationLevel.READ_UNCOMMITTED)

    def _wait_for(self, partitions):
        def are_led():
            try:
                wanted = {TopicPartition(self.name, each): OffsetSpec.latest() for each in range(partitions)}
                return self.broker.admin("list_offsets", wanted)
            except KafkaException:
                return False

        self.broker.server.wait_until(are_led, f"{partitions} partitions of {self.name}")

    def _deliver(self, producer, messages, partition):
        errors = []

        def produce(key, value, headers=None):
            parts = {"key": _encode(key), "value": _encode(value), "partition": partition}
            parts["headers"] = {name: _encode(header) for name, header in (headers or {}).items()}
            producer.produce(self.name, **parts, on_delivery=lambda error, _: errors.append(error))

        for message in messages:
            produce(*message)
        producer.flush(TIMEOUT_SECONDS)
        assert errors == [None] * len(messages)


def _encode(part):
    return part if part is None or isinstance(part, bytes) else json.dumps(part).encode()


def _save_identity(certificate, path):
    """Saves the key and the certificate in one file. Kafka reads keys only as PKCS #8."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    path.write_bytes(key.private_bytes(*form) + certificate.cert_chain_pems[0].bytes())
