"""Dials with UCXX, sends a NumPy array under tag 1, and requires its transpose under tag 2."""

import sys

import numpy as np
import ucxx._lib.libucxx as ucx
from ucxx._lib.arr import Array

worker = ucx.UCXWorker(ucx.UCXContext(feature_flags=(ucx.Feature.TAG,)))
endpoint = ucx.UCXEndpoint.create(worker, "127.0.0.1", int(sys.argv[1]), endpoint_error_handling=True)


def finish(request):
    while not request.completed:
        worker.progress()
    request.check_error()


sent = np.arange(500 * 1000, dtype="int32").reshape(500, 1000)
finish(endpoint.tag_send(Array(sent), ucx.UCXXTag(1)))
received = np.empty((1000, 500), dtype="int32")
finish(endpoint.tag_recv(Array(received), ucx.UCXXTag(2)))
np.testing.assert_array_equal(received, sent.T)
finish(endpoint.tag_send(Array(np.zeros(1, dtype="int32")), ucx.UCXXTag(3)))
endpoint.close_blocking()
