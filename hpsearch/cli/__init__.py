"""The command line: parse, call, print. Commands import what they need, so `--help` is instant."""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from hpsearch.cli import console, evaluate, predict, results, running
from hpsearch.core.errors import HpsearchError
from hpsearch.core.machine import restrain_blas


class Terminated(BaseException):
    """SIGTERM, raised in the main thread as Ctrl-C is."""


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="hpsearch")
def hpsearch() -> None:
    """Hyperparameter search for tables, and for your own code. Try: hpsearch run boston"""


for _command in (*running.COMMANDS, *results.COMMANDS, predict.predict, evaluate.evaluate):
    hpsearch.add_command(_command)


def main() -> NoReturn:
    _tune_process()
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # as in `hpsearch trials | head`
        os._exit(status)
    if status >= 128:
        os._exit(status)  # all is saved, and a thread may still be inside a long batch
    gc.freeze()  # the final collection would take a tenth of a second
    sys.exit(status)


def execute(arguments: list[str]) -> int:
    """Carry out one command, and give its exit status."""
    console.show_log()
    try:
        return hpsearch.main(arguments, prog_name="hpsearch", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        console.error(error.format_message())
        return error.exit_code
    except HpsearchError as error:
        console.error(str(error))
        return error.exit_status
    except MemoryError:
        console.error("out of memory; use fewer rows, smaller networks or fewer --jobs")
        return 1
    except (click.Abort, KeyboardInterrupt, Terminated) as stop:
        if isinstance(stop, click.Abort) and not isinstance(stop.__cause__, KeyboardInterrupt):
            console.say("Cancelled.")
            return 1
        console.say("Stopped. Finished trials are saved, and the same command resumes the work.")
        return 128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)


def _tune_process() -> None:
    """Settings that a program may choose for itself, and a library may not."""

    def terminate(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a repeat must not cut the saving short
        raise Terminated

    signal.signal(signal.SIGTERM, terminate)
    console.allow_any_text()
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    # Trials fill the cores, and idle BLAS threads would spin on them.
    restrain_blas()
