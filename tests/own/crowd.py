"""`crowd.py N ARGUMENTS` has N processes carry out a command. Its last line is how each ended.

They are forked once the imports are done, so that they all reach the database at the same moment.
"""

import json
import multiprocessing
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from io import StringIO

from hpsearch.cli import execute


def carry_out(arguments):
    together.wait()
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        return execute(arguments), out.getvalue(), err.getvalue()


# A short search loads most of what the command will.
execute(["run", "iris", "--trials=20", "--param=epochs=1", "--finalists=0", "--storage=first.db"])
for module in ("hpsearch.tabular.assembly", "hpsearch.tabular.baselines", "psycopg"):
    import_module(module)
count, forking = int(sys.argv[1]), multiprocessing.get_context("fork")
together = forking.Barrier(count)
with forking.Pool(count) as pool:
    print(json.dumps(pool.map(carry_out, [sys.argv[2:]] * count, chunksize=1)))
