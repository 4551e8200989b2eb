import base64
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from bridge.plots.estimates import Estimate
from bridge.recipes import report as reports
from bridge.recipes.tables import Row, tables

ROOT = Path(__file__).parents[2]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.images += [value for name, value in attributes if name == "src"]

    def handle_data(self, data):
        self.text += f" {data}"


def numbers(content):
    if isinstance(content, dict | list):
        return {
            x for item in (content.values() if isinstance(content, dict) else content) for x in numbers(item)
        }
    return {str(content)} if type(content) in (int, float) else set()


@pytest.mark.parametrize("path", sorted(ROOT.glob("egs/*/results.json")), ids=lambda path: path.parent.name)
def test_every_figure_of_a_recipe_is_on_its_page(path, monkeypatch):
    monkeypatch.setattr(reports, "find_spec", lambda name: None)  # as without matplotlib, which is slow
    results = json.loads(path.read_bytes())
    shown = re.findall(r"[^\s(),]+", Page(reports.report("", results)).text)
    assert numbers(results) <= set(shown)


def test_intervals_join_their_figures_unless_in_doubt():
    (table,) = tables(
        {
            "systems": {
                "next": {"wer": 3.0, "interval": [2, 4], "gain": 3.5},
                "inside": {"gain": 9.0, "wer": 3.0, "interval": [2, 4]},
                "named": {"gain": 3.5, "wer": 3.0, "wer_interval": [2, 4]},
                "listed": {"gain": 3.5, "wer": 3.0, "intervals": {"wer": [2, 4]}},
                "cell": {"gain": 3.5, "wer": {"percent": 3.0, "interval": [2, 4]}},
                "like_inside": {"gain": 3.5, "wer": 3.0, "interval": [2, 4]},
            }
        }
    )
    assert table.caption == ("systems",)
    assert [row.cells["wer"] for row in table.rows] == [Estimate(3.0, 2, 4)] * 6
    doubtful = {"gain": 3.5, "wer": 3.0, "interval": [2, 4]}
    assert tables(doubtful)[0].rows == [Row((), doubtful)]


def test_the_page_holds_its_pictures_and_text_stays_text(tmp_path):
    text = '"><script>$\\oops$ {{ 7 * 7 }} & é'
    picture = tmp_path / f"{text}.png"
    picture.write_bytes((ROOT / "docs/alignment.png").read_bytes())
    row = {text: 1.0, "interval": [0.5, 1.5], "words": [text], "name": text}
    page = Page(reports.report(text, {"headline": {text: text}, text: {text: row, "b": row}}, [picture]))
    assert "script" not in page.tags
    assert page.text.count(text) == 13
    plot, given = (base64.b64decode(url.removeprefix("data:image/png;base64,")) for url in page.images)
    assert plot.startswith(b"\x89PNG")
    assert given == picture.read_bytes()
