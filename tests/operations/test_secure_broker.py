"""A broker of its own, with TLS, SCRAM and the ACLs of docs/operations.md. It is also killed."""

import logging
import subprocess
import time
from contextlib import closing
from typing import NamedTuple

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)
from kafka.net.transport import KafkaSSLTransport
from kafka_rig.cluster import Cluster, free_ports, wait_for
from msgspec.structs import replace
from operating import ARMS, fresh_name, history, send, wait_for_counts, working

from streambandit_connectors.kafka import Router
from streambandit_connectors.kafka.client import connect

PASSWORD = "correct-horse-battery"
CLIENTS = ["kafka-python", "confluent"]
PROPERTIES = """
listeners=PLAINTEXT://127.0.0.1:{{port}},CONTROLLER://127.0.0.1:{{controller_port}},\\
  SASL_SSL://127.0.0.1:{scram_port},SSL://127.0.0.1:{tls_port}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/app.crt
listener.name.ssl.ssl.client.auth=required
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\\
  org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
"""
# Our options under each client's names.
OPTIONS = {
    "protocol": ("security_protocol", "security.protocol"),
    "authority": ("ssl_cafile", "ssl.ca.location"),
    "certificate": ("ssl_certfile", "ssl.certificate.location"),
    "key": ("ssl_keyfile", "ssl.key.location"),
    "mechanism": ("sasl_mechanism", "sasl.mechanism"),
    "user": ("sasl_plain_username", "sasl.username"),
    "password": ("sasl_plain_password", "sasl.password"),
}


class Secure(NamedTuple):
    cluster: Cluster
    folder: object
    scram_port: int
    tls_port: int

    def settings(self, plain, client, port, **options):
        options = {"authority": f"{self.folder}/broker.crt"} | options
        named = {name: names[CLIENTS.index(client)] for name, names in OPTIONS.items()}
        return replace(
            plain,
            servers=f"127.0.0.1:{port}",
            client=client,
            options={named[name]: value for name, value in options.items()},
            options_from_env={named["password"]: "KAFKA_PASSWORD"} if "user" in options else {},
        )

    def scram(self, plain, client, user, **options):
        options |= {"protocol": "SASL_SSL", "mechanism": "SCRAM-SHA-512", "user": user}
        return self.settings(plain, client, self.scram_port, **options)

    def mutual_tls(self, plain, client):
        files = {"certificate": f"{self.folder}/app.crt", "key": f"{self.folder}/app.key"}
        return self.settings(plain, client, self.tls_port, protocol="SSL", **files)


def certify(folder, name):
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    words += f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    words += f" -keyout {name}.key -out {name}.crt"
    subprocess.run(words.split(), cwd=folder, check=True, capture_output=True)
    parts = [(folder / f"{name}.{kind}").read_text() for kind in ("key", "crt")]
    (folder / f"{name}.pem").write_text("".join(parts))


@pytest.fixture(scope="module")
def secure(java, tmp_path_factory):
    folder, (scram_port, tls_port) = tmp_path_factory.mktemp("certificates"), free_ports(2)
    certify(folder, "broker")
    certify(folder, "app")
    properties = PROPERTIES.format(folder=folder, scram_port=scram_port, tls_port=tls_port)
    users = [f"--add-scram=SCRAM-SHA-512=[name={u},password={PASSWORD}]" for u in ("worker", "app")]
    with Cluster(properties=properties, arguments=users) as cluster:
        yield Secure(cluster, folder, scram_port, tls_port)


@pytest.fixture
def plain(secure, monkeypatch):
    """A name, as the superuser reaches it, with just the documented rights for the others."""
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    kafka = fresh_name(secure.cluster.servers, partitions=2)
    rights = [
        ("worker", "TOPIC", "PREFIXED", f"{kafka.name}.", "READ WRITE CREATE DESCRIBE_CONFIGS"),
        ("worker", "GROUP", "LITERAL", kafka.name, "READ"),
        ("worker", "TRANSACTIONAL_ID", "PREFIXED", f"{kafka.name}-", "WRITE"),
        ("app", "TOPIC", "LITERAL", kafka.events_topic, "WRITE"),
        ("app", "TOPIC", "LITERAL", kafka.policies_topic, "READ"),
    ]
    acls = [
        ACL(
            f"User:{user}",
            "*",
            ACLOperation[operation],
            ACLPermissionType.ALLOW,
            ResourcePattern(ResourceType[kind], name, ACLResourcePatternType[pattern]),
        )
        for user, kind, pattern, name, operations in rights
        for operation in operations.split()
    ]
    with closing(KafkaAdminClient(bootstrap_servers=kafka.servers)) as admin:
        assert not admin.create_acls(acls)["failed"]
    return kafka


def serve(router, count):
    for decision in map(router.decide, ["eu"] * count):
        router.learn(decision, int(decision.arm != "b"))


@pytest.mark.parametrize("client", CLIENTS)
def test_the_documented_rights_suffice_and_no_secret_is_logged(secure, plain, client, caplog):
    caplog.set_level(logging.DEBUG)
    worker, app = secure.scram(plain, client, "worker"), secure.mutual_tls(plain, client)
    with working(worker), Router(ARMS, kafka=app, wait=60) as router:
        send(plain, history(["us", "asia"]))
        serve(router, 300)
        wait_for(lambda: router.probabilities("eu")["b"] > 0.5, "a policy")
        wait_for_counts(plain, losses=420, decisions=2)
    assert "serving partitions" in caplog.text
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize("client", CLIENTS)
def test_a_wrong_password_or_missing_right_is_named(secure, plain, client, monkeypatch):
    with pytest.raises(PermissionError), working(secure.scram(plain, client, "app")):
        pass
    monkeypatch.setenv("KAFKA_PASSWORD", "not-the-password")
    # A slow reader finds the refusal and the end of the connection waiting together.
    receive = KafkaSSLTransport._sock_recv
    monkeypatch.setattr(KafkaSSLTransport, "_sock_recv", lambda t: time.sleep(0.05) or receive(t))
    with pytest.raises(PermissionError, match=r"(?i)authentication") as refusal:
        Router(ARMS, kafka=secure.scram(plain, client, "app"), wait=60)
    assert "not-the-password" not in str(refusal.value)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_broker_with_an_unknown_certificate_is_refused(secure, plain, client):
    kafka = secure.scram(plain, client, "worker", authority=f"{secure.folder}/app.crt")
    with pytest.raises(OSError, match=r"TLS|certificate"):
        connect(replace(kafka, timeout=1))


def test_routers_go_on_while_kafka_is_away_and_lose_nothing(secure, plain):
    impatient = [replace(plain, client=client, timeout=2) for client in CLIENTS]
    with working(plain):
        send(plain, history(["eu"]))
        routers = [Router(ARMS, kafka=kafka, wait=60) for kafka in impatient]
        wait_for(lambda: all(r.probabilities("eu")["b"] > 0.5 for r in routers), "the policy")
    policy = routers[0].probabilities("eu")

    secure.cluster.kill(1)
    for router in routers:
        serve(router, 1000)
        with pytest.raises(TimeoutError):
            router.flush(0.2)
        assert (router.probabilities("eu"), router.unsent) == (policy, 1000)
    secure.cluster.start(1)

    with working(plain), routers[0], routers[1]:
        wait_for(lambda: all(r.probabilities("eu") != policy for r in routers), "a new policy")
        for router in routers:
            router.flush(90)
        send(plain, [{"type": "request", "key": "eu", "id": "last"}])
        assert wait_for_counts(plain, losses=2060, decisions=2)["counts"]["losses"] == 2060
