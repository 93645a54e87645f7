import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from abovefold.data.duplicate_groups import NO_GROUP, DuplicateGroups
from support.structures import make_rows

GROUPS = DuplicateGroups(np.array([7, 3, 7, NO_GROUP, NO_GROUP, 7]))


def test_members_include_the_row_itself():
    assert GROUPS.get_members(2) == [0, 2, 5]
    assert GROUPS.get_members(1) == [1]


def test_deleted_articles_are_not_duplicates_of_each_other():
    assert GROUPS.get_members(3) == [3]


def test_dropping_duplicates_keeps_the_first_of_each_group():
    assert GROUPS.drop_duplicates(make_rows(5, 1, 0, 2)).tolist() == [5, 1]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=12), st.data())
def test_groups_equal_a_linear_search(group_ids, data):
    rows = data.draw(st.lists(st.integers(0, len(group_ids) - 1)))
    groups = DuplicateGroups(np.array(group_ids))
    expected_expansion = []
    first_row_by_group = {}
    for row in rows:
        members = [other for other, group_id in enumerate(group_ids) if group_id == group_ids[row]]
        assert groups.get_members(row) == members
        expected_expansion += members
        first_row_by_group.setdefault(group_ids[row], row)

    assert sorted(groups.expand_to_duplicates(make_rows(*rows))) == sorted(expected_expansion)
    distinct_rows = make_rows(*dict.fromkeys(rows))
    assert groups.drop_duplicates(distinct_rows).tolist() == list(first_row_by_group.values())
