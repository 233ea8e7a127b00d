"""A real Apache Kafka. `python -m tools.servers.kafka` runs one on 127.0.0.1:9092."""

import hashlib
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tools.servers.process import CACHE, MissingError, Server, free_port, port_is_open, program

POM = Path(__file__).with_name("kafka-pom.xml")
CLUSTER = "ZHJpZnRsaW5lLXRlc3RzIQ"


def jars():
    """Fetched with Maven on first use."""
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        maven = program("mvn", "apt-get install maven")
        print("Fetching Kafka, once.", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            shutil.copy(POM, Path(scratch, "pom.xml"))
            command = [maven, "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            fetched = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
            if fetched.returncode:
                raise MissingError(f"Maven could not fetch Kafka:\n{fetched.stdout[-1500:]}")
            with suppress(OSError):  # another run got there first
                Path(scratch, "jars").rename(folder)
    return folder


class Kafka(Server):
    """`listeners` maps more listeners' protocols to their ports. `format_options` go to the storage tool.

    With `joins`, it is one more broker in that one's cluster, and its `id` is its port.
    """

    def __init__(
        self,
        folder,
        port=None,
        *,
        joins=None,
        listeners=None,
        settings=None,
        format_options=(),
        java_options=(),
    ):
        port = port or free_port()
        self.id, self.controller = (port, joins.controller) if joins else (1, f"127.0.0.1:{free_port()}")
        self.address = f"127.0.0.1:{port}"
        java = [program("java", "apt-get install openjdk-17-jre-headless"), "-Xmx768m", "-XX:+UseSerialGC"]
        java += ["-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true", "-cp", f"{jars()}/*"]
        java += java_options
        served = ",".join(
            f"{name}://127.0.0.1:{at}" for name, at in {"PLAINTEXT": port, **(listeners or {})}.items()
        )
        properties = {
            "process.roles": "broker" if joins else "broker,controller",
            "node.id": self.id,
            "controller.quorum.voters": f"1@{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": served if joins else f"{served},CONTROLLER://{self.controller}",
            "advertised.listeners": served,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,"
            "SASL_PLAINTEXT:SASL_PLAINTEXT",
            "log.dirs": folder / "kafka-data",
            "auto.create.topics.enable": "true",
            "num.partitions": 1,
            "message.max.bytes": 32 * 2**20,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.retention.ms": -1,  # test traces carry old timestamps
            "log.cleaner.enable": "false",
            **(settings or {}),
        }
        file = folder / "kafka.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        storage = ["kafka.tools.StorageTool", "format", "-t", CLUSTER, "-c", file, *format_options]
        subprocess.run([*java, *storage], check=True, capture_output=True)
        super().__init__([*java, "kafka.Kafka", file], port, folder / "kafka.log")
        self._starts = 0

    def start(self):
        self._starts += 1
        return super().start()

    def ready(self):
        return self.log.read_text().count("Kafka Server started") >= self._starts


def main():
    if port_is_open(9092):
        sys.exit("Something listens on 127.0.0.1:9092 already.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="kafka-") as folder, Kafka(Path(folder), 9092) as broker:
            print(f"Kafka is ready on {broker.address}, with its log in {broker.log}.", flush=True)
            print("Ctrl-C stops it, and deletes its data.", flush=True)
            sys.exit(broker.process.wait())
    except MissingError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
