"""One entry in each feed format."""

import json

BODY = "<style>p { color: red }</style><p>Caf&eacute; <b>op</b>ens</p><p>today</p>"
ESCAPED_BODY = BODY.replace("&", "&amp;").replace("<", "&lt;")
FEEDS = {
    "rss": f"""<rss><channel><title>Town</title><link>https://example.org</link><item>
        <title>Tea &amp;amp; cake</title><link>/tea</link><category>food</category>
        <pubDate>Sat, 31 Jan 2026 04:30:00 EST</pubDate><description>{ESCAPED_BODY}</description>
        </item></channel></rss>""",
    "rdf": f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
        xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
        <channel><title>Town</title></channel><item><title>Tea &amp; cake</title>
        <link>https://example.org/tea</link><dc:subject>food</dc:subject>
        <dc:date>2026-01-31T09:30:00Z</dc:date><description><![CDATA[{BODY}]]></description>
        </item></rdf:RDF>""",
    "atom": f"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Town</title><entry>
        <title type="html">Tea &amp;amp; &lt;i>cake&lt;/i></title><category term="food"/>
        <link href="https://example.org/tea"/><updated>2026-01-31T10:30:00+01:00</updated>
        <content type="html">{ESCAPED_BODY}</content></entry></feed>""",
    "json": json.dumps(
        {
            "title": "Town",
            "items": [
                {"id": 1, "title": "Tea & cake", "url": "https://example.org/tea", "tags": ["food"]}
                | {"content_html": BODY, "date_published": "2026-01-31T09:30:00Z"}
            ],
        }
    ),
}
