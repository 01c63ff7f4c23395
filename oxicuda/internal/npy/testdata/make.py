"""Writes arrays.bin: arrays saved by NumPy, one after another."""
import itertools
import pathlib

import numpy as np

with open(pathlib.Path(__file__).with_name("arrays.bin"), "wb") as f:
    versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
    for kind, byte_order, order in itertools.product("b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split(), "<>", "CF"):
        a = np.array([[0, 1, 2], [3, 4, 100]]) * {"i": -1, "f": 0.5, "c": 1 + 2j}.get(kind[0], 1)
        np.lib.format.write_array(f, a.astype(byte_order + kind, order=order), next(versions))
    for a in np.float64(7), np.zeros((0, 3), "f4"), np.ones(2, "f2"):
        np.save(f, a)
