"""Two handles in one process exclude each other as two processes do."""

from contextlib import ExitStack, closing

import pytest

from abovefold.storage.file_lock import FairFileLock, retry_until_timeout


@pytest.fixture
def locks(tmp_path):
    with ExitStack() as stack:
        yield [stack.enter_context(closing(FairFileLock(tmp_path / "store"))) for _ in range(3)]


def try_acquire(lock, elapsed_seconds=0):
    def attempt_once():
        yield elapsed_seconds
        raise TimeoutError

    try:
        lock.acquire(attempt_once())
    except TimeoutError:
        return False
    return True


@pytest.mark.parametrize("release", [FairFileLock.release, FairFileLock.close])
def test_lock_is_exclusive_until_released(locks, release):
    holder, other, _ = locks
    assert try_acquire(holder)
    assert not try_acquire(other)
    assert not holder.has_waiters()  # a timeout leaves the queue
    release(holder)
    assert try_acquire(other)


def test_waiter_is_not_overtaken(locks):
    holder, waiter, latecomer = locks
    assert try_acquire(holder)

    def attempt_twice():
        yield 0
        assert holder.has_waiters()
        holder.release()
        assert not try_acquire(holder)
        assert not try_acquire(latecomer)
        yield 0.1
        pytest.fail("the waiter did not get the lock")

    waiter.acquire(attempt_twice())
    assert not waiter.has_waiters()
    assert not try_acquire(latecomer)


def test_suspended_waiter_is_overtaken_after_a_second(locks):
    holder, waiter, latecomer = locks
    assert try_acquire(holder)

    def suspend_after_one_attempt():
        yield 0
        holder.release()
        assert try_acquire(latecomer, elapsed_seconds=1.1)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        waiter.acquire(suspend_after_one_attempt())


def test_change_token_is_readable_without_the_lock(locks):
    holder, other, _ = locks
    assert try_acquire(holder)
    tokens = {other.read_change_token()}
    for _ in range(2):
        token = holder.renew_change_token()
        assert other.read_change_token() == token
        tokens.add(token)
    assert len(tokens) == 3


def test_only_the_creator_deletes_the_files(locks, tmp_path):
    creator, other, _ = locks
    assert try_acquire(other)
    other.close(delete_new_files=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["store.lock", "store.queue"]
    locks[2].close()
    assert try_acquire(creator)
    creator.close(delete_new_files=True)
    assert list(tmp_path.iterdir()) == []


def test_zero_timeout_allows_one_attempt():
    attempts = retry_until_timeout(0)
    assert next(attempts) == 0
    with pytest.raises(TimeoutError, match="after 0 seconds"):
        next(attempts)
