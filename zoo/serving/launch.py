"""Running TF Serving until it is stopped."""

import asyncio
import contextlib
import functools
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

from zoo import hardware, registry, storage
from zoo.errors import ZooError
from zoo.progress import log
from zoo.registry.served import LABEL
from zoo.serving.launch_plan import PROGRAM, Plan

# A version's memory for each byte of its graph: once loaded, and with every signature warm.
_MEMORY_FACTORS = 3, 25
_HOW_TO_GET = (
    f"Install Docker, or {PROGRAM} from TensorFlow's apt repository, as "
    "https://www.tensorflow.org/tfx/serving/setup describes."
)


def describe(plan: Plan, docker: bool = False) -> str:
    """A Compose file, under comments that give the command."""
    native = not docker and shutil.which(PROGRAM)
    command = plan.native_command(storage.home() / "serving.sock") if native else plan.docker_command()
    socket_only = ["It listens only on that socket. For ports, add --host 0.0.0.0 or --docker."]
    notes = socket_only if native and not plan.everywhere else []
    comments = [
        "The command:",
        *shlex.join(command).splitlines(),
        *notes,
        "",
        "Or save all this as compose.yaml:",
    ]
    return "\n".join([*(f"# {line}".rstrip() for line in comments), plan.compose_file()])


def serve(plan: Plan, docker: bool = False) -> None:
    docker = docker or not shutil.which(PROGRAM)
    if docker and not shutil.which("docker"):
        raise ZooError(f"Serving needs Docker or {PROGRAM}, and it is not on the PATH. {_HOW_TO_GET}")
    _say_what_loads(plan)
    relayed = not (docker or plan.everywhere)
    rest = f"http://{plan.at(plan.rest_port)}/v1/models/NAME/labels/{LABEL}:predict"
    if relayed:
        rest = f"not REST, which {PROGRAM} would open to the network (add --docker, or --host 0.0.0.0)"
    log.info(f"Serving on grpc://{plan.at(plan.port)}, and {rest}\nCtrl-C stops it.")
    with tempfile.TemporaryDirectory() as private:
        socket = Path(private, "grpc.sock")
        command = plan.docker_command() if docker else plan.native_command(socket)
        status = asyncio.run(_run(command, plan, socket if relayed else None))
    if status:
        hint = f" If Docker's engine is not running, start it. {_HOW_TO_GET}" if docker else ""
        raise ZooError(f"{command[0]} ended with status {status}, for the cause that it gave above.{hint}")


def _say_what_loads(plan: Plan) -> None:
    versions = [each for name in plan.names or registry.names() for each in registry.versions(name)]
    # Asking for a file checks it, and one damaged version would keep the server from starting.
    graphs = [each.file(registry.GRAPH) for each in versions if (each.path / registry.GRAPH).exists()]
    size = sum(graph.stat().st_size for graph in graphs)
    least, most = (size * factor for factor in _MEMORY_FACTORS)
    need = f"{len(versions)} versions take {storage.readable_size(least)} to {storage.readable_size(most)}"
    remedy = "Name the models to serve, or remove old versions with `zoo registry remove`."
    if least > hardware.free_memory():
        raise ZooError(f"The {need}, which is more than the free memory. {remedy}")
    log.info(f"The {need} of memory. {remedy * (most > hardware.free_memory())}".strip())


async def _run(command: list[str], plan: Plan, socket: Path | None) -> int:
    """The server's exit status, or 0 if it was told to stop."""
    with contextlib.ExitStack() as stack:
        if socket:
            try:
                relay = await asyncio.start_server(functools.partial(_relay, socket), plan.address, plan.port)
            except OSError as error:
                raise ZooError(
                    f"Cannot listen on {plan.at(plan.port)}: {error.strerror}. Change --port or --host."
                ) from error
            stack.callback(relay.close)
        server = await asyncio.create_subprocess_exec(*command)
        waiting = asyncio.ensure_future(server.wait())
        with contextlib.suppress(NotImplementedError):  # on Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, waiting.cancel)
        try:
            return await waiting
        except asyncio.CancelledError:
            with contextlib.suppress(ProcessLookupError):
                server.terminate()
            await server.wait()
            return 0


async def _relay(socket: Path, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    # The socket is not there until the models have loaded, and the client tries again.
    with contextlib.closing(to_client), contextlib.suppress(OSError, asyncio.CancelledError):
        from_server, to_server = await asyncio.open_unix_connection(socket)
        await asyncio.gather(_pour(from_client, to_server), _pour(from_server, to_client))


async def _pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while data := await source.read(1 << 20):
            sink.write(data)
            await sink.drain()
