"""MPI ranks that run decompositions for any number of workers.

The driver owns the launcher (`supervisor`). Rank 0 serves a socket (`broker`) and hands each request to
one of the other ranks (`rank`). Workers reach it through a `Client`, and never import MPI.
"""

from garbf_cluster.pool.client import Client, Usage
from garbf_cluster.pool.supervisor import start
from garbf_cluster.pool.wire import Address

__all__ = ["Address", "Client", "Usage", "start"]
