from typing import Any

from zoo.cli.command import Command
from zoo.serving import launch
from zoo.serving.launch_plan import Plan


def serve(flags: dict[str, Any], *names: str) -> None:
    """Start TF Serving on the registry: the named models, or else all of them.

    New versions, promotions and rollbacks reach it while it runs, through the version label `current`.
    """
    docker, printing = flags.pop("docker", False), flags.pop("print", False)
    plan = Plan(names, **flags)
    if printing:
        print(launch.describe(plan, docker))
    else:
        launch.serve(plan, docker)


command = Command(
    "zoo serve [NAME...] [--print]",
    serve,
    {
        "print": (bool, "write the configs, and print the command and a Compose file instead of starting"),
        "host": (str, "the address to listen on (127.0.0.1); with 0.0.0.0, anyone on the network can call"),
        "port": (int, "the gRPC port (8500)"),
        "rest_port": (int, "the REST port (8501)"),
        "docker": (bool, "use Docker even if tensorflow_model_server is installed"),
        "image": (str, "the Docker image (tensorflow/serving)"),
        "max_batch": (int, "the most clips that the server runs at once (8)"),
    },
)
