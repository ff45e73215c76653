"""A Kafka broker on loopback, from the jars that Maven has."""

import subprocess

from confluent_kafka import Producer, admin

from benchmarks.loopback import free_port
from pipelines.launch.job_servers import JobServer
from tests.clusters.processes import listens, wait_for

_JARS = JobServer("Kafka", "kafka.Kafka", ("org.apache.kafka:kafka_2.13:4.1.1",))
_CONFIG = """\
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{controller}
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
auto.create.topics.enable=false
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
log.dirs={folder}
"""


class KafkaBroker:
    def __init__(self, processes):
        port, config = free_port(), processes.folder / "kafka.properties"
        data = self.folder = processes.folder / "kafka"
        config.write_text(_CONFIG.format(port=port, controller=free_port(), folder=data))
        java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", _JARS.fetch()]
        format = ["kafka.tools.StorageTool", "format", "-t", "beamlogs-test-cluster0", "-c", config]
        subprocess.run([*java, *format], check=True, capture_output=True)
        self.process = processes.start("kafka", [*java, "kafka.Kafka", config])
        wait_for("the broker", lambda: listens(port))
        self.address = f"127.0.0.1:{port}"
        self._client = {"bootstrap.servers": self.address}

    def create(self, topic, partitions):
        client = admin.AdminClient(self._client)
        client.create_topics([admin.NewTopic(topic, partitions)])[topic].result(60)

    def forbid_reading(self, topic):
        rule = admin.AclBinding(
            *(admin.ResourceType.TOPIC, topic, admin.ResourcePatternType.LITERAL, "User:*", "*"),
            *(admin.AclOperation.READ, admin.AclPermissionType.DENY),
        )
        client = admin.AdminClient(self._client)
        client.create_acls([rule])[rule].result(60)

    def send(self, topic, partition, lines, **options):
        producer = Producer(self._client | options)
        for line in lines:
            producer.produce(topic, line, partition=partition)
        assert producer.flush(60) == 0
