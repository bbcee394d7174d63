import io
import typing

import beartype
import numpy as np

# NumPy's scalars stand in for Python's, and any stream for a file.
_ALSO = {
    typing.IO[bytes]: io.IOBase,
    int: int | np.integer,
    float: float | int | np.number,
    bool: bool | np.bool_,
}
check = beartype.beartype(conf=beartype.BeartypeConf(hint_overrides=beartype.FrozenDict(_ALSO)))
