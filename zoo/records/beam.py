"""Running a conversion's jobs on Apache Beam. Each job leaves its result in a file."""

import operator
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from zoo import hardware
from zoo.errors import ZooError, some

BeamOptions = bool | str | Sequence[str]
# Beam's DirectRunner first tries Prism, a program that it downloads. This is what it then falls back on.
_LOCAL_RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_LOCAL_NAMES = ("", "direct", "directrunner", "switchingdirectrunner")


class Beam:
    """Pipeline options, checked before any work is done. `True` means the local runner."""

    def __init__(self, options: BeamOptions) -> None:
        try:
            import apache_beam
        except ImportError as error:
            raise ZooError('--beam needs Apache Beam. Run: pip install ".[beam]"') from error
        self._beam, self._arguments = apache_beam, _arguments(options)
        try:
            apache_beam.Pipeline(options=self._options()).options.get_all_options()
        except SystemExit as error:  # argparse has said why
            raise ZooError("Beam refused the option named above. Correct --beam.") from error
        except (ValueError, RuntimeError, ImportError) as error:
            raise ZooError(f"Beam cannot run with these options: {error} Correct --beam.") from error

    def run(self, name: str, jobs: Sequence[Callable[[], None]]) -> None:
        if not jobs:
            return
        beam = self._beam
        try:
            with beam.Pipeline(options=self._options()) as pipeline:
                pipeline | beam.Create(jobs) | name >> beam.Map(operator.call)
        except Exception as error:  # Each runner wraps a worker's error in its own way.
            cause = (str(error).strip() or repr(error)).splitlines()[-1]
            raise ZooError(f"Beam failed: {cause} Running again keeps the work that is done.") from error

    def _options(self) -> Any:
        kinds = self._beam.options.pipeline_options
        options = kinds.PipelineOptions(self._arguments)
        standard = options.view_as(kinds.StandardOptions)
        if (standard.runner or "").lower() in _LOCAL_NAMES:
            options = kinds.PipelineOptions(
                [f"--direct_num_workers={hardware.cores()}", *self._arguments, f"--runner={_LOCAL_RUNNER}"]
            )
        if standard.no_wait_until_finish:
            raise ZooError("The manifest is written once Beam has ended. Leave out --no_wait_until_finish.")
        return options


def _arguments(options: BeamOptions) -> list[str]:
    if options is True:
        return []
    try:
        arguments = shlex.split(options) if isinstance(options, str) else list(options or ())
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot read the options for Beam: {error}. Correct --beam.") from error
    if arguments and not (all(isinstance(each, str) for each in arguments) and arguments[0].startswith("--")):
        raise ZooError(
            f'Beam has no option {some(arguments, 1)}. Write them like --beam "--runner=DirectRunner".'
        )
    return arguments
