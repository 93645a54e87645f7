"""Small click-log files, and helpers to write and compare them."""

from abovefold_trainer.data.loading import LogFiles, load_click_log

# The titles have an unpaired quotation mark, as some in MIND do. N8 and N9 are not articles.
MIND_NEWS = "".join(f'N{index}\tnews\t\t"Title {index}\t\t\t[]\t[]\n' for index in range(1, 6))
MIND_BEHAVIORS = (
    "1\tU1\t11/10/2019 1:05:00 PM\tN1 N9 N2\tN3-0 N4-1 N8-0\n2\tU2\t11/9/2019 12:05:00 AM\t\tN3-1\n"
)
TABLE_ARTICLES = "id,title\n" + "".join(f"{letter},T{letter}\n" for letter in "abcdef")


def write_mind_files(directory, behaviors=MIND_BEHAVIORS, news=MIND_NEWS):
    (directory / "news.tsv").write_text(news)
    (directory / "behaviors.tsv").write_text(behaviors)
    return directory


def load_table(directory, text, filename="clicks.csv", articles=TABLE_ARTICLES, **columns):
    """Load an interaction table. If ``text`` is ``None``, the file must already exist."""
    (directory / "articles.csv").write_text(articles)
    if text is not None:
        (directory / filename).write_bytes(text.encode())
    return load_click_log(LogFiles(directory / filename, directory / "articles.csv", columns))


def summarize_log(log):
    """Return the non-empty histories, and the impressions with ``*`` after each clicked id."""
    article_ids = [article.id for article in log.articles]
    histories = {
        user_id: " ".join(article_ids[row] for row in rows)
        for user_id, rows in log.histories.items()
        if len(rows)
    }
    impressions = []
    for impression in log.impressions:
        items = zip(impression.item_rows, impression.is_clicked, strict=True)
        texts = [article_ids[row] + ("*" if is_clicked else "") for row, is_clicked in items]
        impressions.append((impression.user_id, " ".join(texts)))
    return histories, impressions
