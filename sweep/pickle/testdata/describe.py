"""Print the type and value of each pickle that is given in hex."""

import sys

import cloudpickle
import numpy as np

for argument in sys.argv[1:]:
    value = cloudpickle.loads(bytes.fromhex(argument))
    if isinstance(value, np.ndarray):
        assert value.flags.writeable
        print(ascii((str(value.dtype), value.shape, value.tolist())))
    else:
        print(ascii(value))
