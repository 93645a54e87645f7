from abovefold.data.sparse_vector import ZERO_VECTOR, SparseVector
from support.structures import make_floats, make_rows


def test_absent_rows_are_zero():
    vector = SparseVector(make_rows(2, 5), make_floats([1.5, -3]))
    assert vector.gather(make_rows(5, 0, 3, 2, 9)).tolist() == [-3, 0, 0, 1.5, 0]
    assert ZERO_VECTOR.gather(make_rows(0, 1)).tolist() == [0, 0]
