"""How TF Serving is started on the registry: its configs, its command and a Compose file."""

import ipaddress
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo import hardware, registry, storage
from zoo.errors import ZooError, require_between, unknown
from zoo.registry import served
from zoo.remote import Url
from zoo.serving.transport import GRPC_PORT, REST_PORT

PROGRAM = "tensorflow_model_server"
_MOUNT, _KEY = "/models", "/key.json"
_CREDENTIALS = "GOOGLE_APPLICATION_CREDENTIALS"
_LARGEST_REQUEST = 1024


@dataclass(frozen=True)
class Plan:
    """Which models to serve, and where. With no `names`, it is all of them."""

    names: Sequence[str] = ()
    host: str = "127.0.0.1"
    port: int = GRPC_PORT
    rest_port: int = REST_PORT
    image: str = "tensorflow/serving"
    max_batch: int = 8

    def __post_init__(self) -> None:
        require_between(self, port=(1, 65535), rest_port=(1, 65535), max_batch=(1, _LARGEST_REQUEST))
        if self.port == self.rest_port:
            raise ZooError(f"--port and --rest_port are both {self.port}. Give each its own.")
        try:
            ipaddress.ip_address(self.address)
        except ValueError as error:
            raise ZooError(f"--host is {self.host!r}. Give an IP address, or 0.0.0.0 for all.") from error
        root, known = registry.root(), registry.names()
        if isinstance(root, Url) and root.scheme != "gs":
            raise ZooError(f"TF Serving reads disks and gs://, but not {root}. Copy the registry to one.")
        if not known:
            raise ZooError(f"No model is registered in {root}. Train one with `zoo train`.")
        for name in set(self.names) - set(known):
            if ":" in name:
                raise ZooError(
                    f"Serve a model by its name. To make {name} answer: zoo registry promote {name}"
                )
            raise unknown("model", name, known)

    @property
    def address(self) -> str:
        return "127.0.0.1" if self.host.lower() == "localhost" else self.host

    @property
    def everywhere(self) -> bool:
        return ipaddress.ip_address(self.address).is_unspecified

    def at(self, port: int) -> str:
        return f"[{self.address}]:{port}" if ":" in self.address else f"{self.address}:{port}"

    def native_command(self, socket: Path) -> list[str]:
        """The program listens on all interfaces or on none. For any other host it gets only `socket`."""
        ports = [f"--port={self.port}", f"--rest_api_port={self.rest_port}"]
        listening = ports if self.everywhere else ["--port=0", f"--grpc_socket_path={socket}"]
        return [PROGRAM, *listening, *self._config_flags(str(registry.root()))]

    def docker_command(self) -> list[str]:
        ports = [f"--publish={each}" for each in self._published()]
        mounts = _mounts()
        # Docker reads a mount as a row of CSV.
        sources = {target: f"source={path}".replace('"', '""') for target, path in mounts.items()}
        options = [f'--mount=type=bind,"{each}",target={target},readonly' for target, each in sources.items()]
        options += [f"--env={_CREDENTIALS}={_KEY}"] * (_KEY in mounts) + [f"--entrypoint={PROGRAM}"]
        return ["docker", "run", "--rm", "--init", *ports, *options, self.image, *self._inside_flags()]

    def compose_file(self) -> str:
        mounts = _mounts()
        service = {
            "image": self.image,
            "entrypoint": [PROGRAM],
            "command": self._inside_flags(),
            "ports": self._published(),
            "volumes": [
                {"type": "bind", "source": path, "target": target, "read_only": True}
                for target, path in mounts.items()
            ],
            "environment": {_CREDENTIALS: _KEY} if _KEY in mounts else {},
            "init": True,
            "restart": "unless-stopped",
        }
        # JSON's values are YAML's too. Compose would take a lone $ for a variable.
        lines = [f"    {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in service.items()]
        return "\n".join(["services:", "  serving:", *lines]).replace("$", "$$")

    def _published(self) -> list[str]:
        return [f"{self.at(self.port)}:{GRPC_PORT}", f"{self.at(self.rest_port)}:{REST_PORT}"]

    def _inside_flags(self) -> list[str]:
        base = _MOUNT if isinstance(registry.root(), Path) else str(registry.root())
        return [f"--port={GRPC_PORT}", f"--rest_api_port={REST_PORT}", *self._config_flags(base)]

    def _config_flags(self, base: str) -> list[str]:
        """Writes the configs that the flags name."""
        batching = f"batching-{self.max_batch}.config"
        with storage.whole(registry.root() / served.FOLDER / batching) as draft:
            draft.write_text(
                f"max_batch_size {{ value: {_LARGEST_REQUEST} }}\n"
                "enable_large_batch_splitting { value: true }\n"
                f"max_execution_batch_size {{ value: {self.max_batch} }}\n"
                "batch_timeout_micros { value: 2000 }\n"
                "max_enqueued_batches { value: 256 }\n"
                f"num_batch_threads {{ value: {hardware.cores()} }}\n"
            )
        return [
            f"--model_config_file={base}/{served.FOLDER}/{served.publish(base, self.names)}",
            "--model_config_file_poll_wait_seconds=1",
            "--allow_version_labels_for_unavailable_models=true",
            "--enable_batching=true",
            f"--batching_parameters_file={base}/{served.FOLDER}/{batching}",
        ]


def _mounts() -> dict[str, str]:
    """A container needs the registry, or else the key to its store."""
    if isinstance(root := registry.root(), Path):
        return {_MOUNT: str(root)}
    key = os.environ.get(_CREDENTIALS)
    return {_KEY: str(storage.local_path(key))} if key else {}
