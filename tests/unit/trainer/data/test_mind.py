import time
import zipfile

import pytest

from abovefold import InputError
from abovefold.utils.timestamps import DAY, HOUR, to_datetime
from abovefold_trainer.data.loading import load_click_log
from support.click_logs import MIND_BEHAVIORS, MIND_NEWS, summarize_log, write_mind_files

RESAVED_BEHAVIORS = "Clicks\nid,user,time,history,shown\n" + MIND_BEHAVIORS.replace("\t", ",")


def write_zip(directory, prefix="", **text_by_stem):
    with zipfile.ZipFile(directory / "mind.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for stem, text in text_by_stem.items():
            archive.writestr(f"{prefix}{stem}.tsv", text)
    return directory / "mind.zip"


@pytest.mark.parametrize("behaviors", [MIND_BEHAVIORS, RESAVED_BEHAVIORS], ids=["tsv", "csv"])
def test_directory_is_read_in_chronological_order(tmp_path, caplog, behaviors):
    log = load_click_log(write_mind_files(tmp_path, behaviors))
    first, second = log.impressions
    assert [article.title for article in log.articles] == [f'"Title {n}' for n in range(1, 5)]
    assert to_datetime(first.timestamp).isoformat() == "2019-11-09T00:05:00+00:00"
    assert summarize_log(log) == ({"U1": "N1 N2"}, [("U2", "N3*"), ("U1", "N3 N4*")])
    assert len(log.histories["U2"]) == 0
    pre_log = first.timestamp - 7 * DAY
    assert log.published.tolist() == [pre_log, pre_log, first.timestamp, second.timestamp]
    assert log.unknown_item_count == 1
    assert "Left out 2 mentions" in caplog.text


def test_history_comes_from_the_earliest_impression(tmp_path):
    earlier = "3\tU1\t11/8/2019 1:00:00 PM\tN5\tN1-1\n"
    later = "4\tU1\t11/12/2019 1:00:00 PM\tN5 N1 N4\tN2-1\n"
    log = load_click_log(write_mind_files(tmp_path, MIND_BEHAVIORS + earlier + later))
    histories, _ = summarize_log(log)
    assert histories == {"U1": "N5"}


def test_unlabeled_log_is_rejected_for_training(tmp_path):
    behaviors = MIND_BEHAVIORS.replace("-0", "").replace("-1", "")
    log = load_click_log(write_mind_files(tmp_path, behaviors))
    assert summarize_log(log) == ({"U1": "N1 N2"}, [("U2", "N3"), ("U1", "N3 N4")])
    with pytest.raises(InputError, match="no labels"):
        log.check_has_labels()


@pytest.mark.parametrize(
    ("behaviors", "message"),
    [
        (MIND_BEHAVIORS + "3\tU1\tN1-1\n", "line 3: it has 3 fields"),
        ("0\tU1\tN1-1\n" + MIND_BEHAVIORS, "line 1: it has 3 fields"),
        (MIND_BEHAVIORS.replace("N3-1", "N3"), "line 2: 'N3' has no label"),
        (MIND_BEHAVIORS.replace("11/9/2019", "soon"), "line 2: .* is not a full date"),
        ("", "no impression"),
    ],
)
def test_invalid_behaviors_error_names_line_and_cause(tmp_path, behaviors, message):
    with pytest.raises(InputError, match=message):
        load_click_log(write_mind_files(tmp_path, behaviors))


def test_dates_do_not_depend_on_local_time_zone(tmp_path, monkeypatch):
    write_mind_files(tmp_path, news="id,title,date\nN3,Title,2019-11-09")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "WEST8")
        time.tzset()
        log = load_click_log(tmp_path)
    time.tzset()
    assert log.impressions[0].timestamp - log.published[0] == HOUR // 12


@pytest.mark.parametrize("prefix", ["", "MINDsmall_train/"])
def test_zip_equals_directory(tmp_path, prefix):
    expected = load_click_log(write_mind_files(tmp_path))
    path = write_zip(tmp_path, prefix, news=MIND_NEWS, behaviors=MIND_BEHAVIORS)
    assert load_click_log(path).compute_digest() == expected.compute_digest()


def test_zip_errors_name_the_archive(tmp_path):
    path = write_zip(tmp_path, news=MIND_NEWS, behaviors=MIND_BEHAVIORS + "3\tU1\n")
    with pytest.raises(InputError, match=r"mind\.zip.behaviors\.tsv, line 3"):
        load_click_log(path)
    with pytest.raises(InputError, match=r"expected one behaviors\.tsv, found 0"):
        load_click_log(write_zip(tmp_path, news=MIND_NEWS))
    path.write_text("not found")
    with pytest.raises(InputError, match=r"mind\.zip is not a MIND zip"):
        load_click_log(path)


def test_oversized_zip_member_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("abovefold_trainer.data.mind.MAX_UNCOMPRESSED_SIZE", 10)
    with pytest.raises(InputError, match="the limit is 10"):
        load_click_log(write_zip(tmp_path, news=MIND_NEWS, behaviors=MIND_BEHAVIORS))
