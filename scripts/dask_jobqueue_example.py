"""Train on SLURM jobs through Dask, with the study in a SQLite file on this host.

    pip install '.[dask]' dask-jobqueue
    python scripts/dask_jobqueue_example.py

The nodes need the same version of hpsearch. They never open the database.
"""

from dask_jobqueue import SLURMCluster

import hpsearch

JOBS, CORES = 4, 8

if __name__ == "__main__":
    # One process a job: its threads share one copy of the data.
    with SLURMCluster(cores=CORES, processes=1, memory="8GB", walltime="01:00:00") as cluster:
        cluster.scale(jobs=JOBS)
        # A study's window is set by the workers that are there when it is created.
        cluster.wait_for_workers(JOBS)
        print(hpsearch.run("phishing", trials=1000, cluster=cluster.scheduler_address))
