import numpy as np

from abovefold.model.id_vocabulary import UNKNOWN_ID_INDEX, IdVocabulary, hash_ids


def test_known_ids_have_distinct_one_based_indices(tmp_path):
    np.sort(hash_ids(["a", "b", "é"])).tofile(tmp_path / "keys")
    vocabulary = IdVocabulary.from_file(tmp_path / "keys")
    assert sorted(vocabulary.lookup_indices(["a", "b", "é"])) == [1, 2, 3]
    assert vocabulary.lookup_indices(["A"]).tolist() == [UNKNOWN_ID_INDEX]


def test_empty_vocabulary_knows_no_id():
    assert IdVocabulary(hash_ids([])).lookup_indices(["a"]).tolist() == [UNKNOWN_ID_INDEX]
