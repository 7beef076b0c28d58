import json
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from cadcon_plugin.answers.history import DOUBT
from cadcon_plugin.workflows.labelling.desk import Action, Desk
from cadcon_plugin.workflows.labelling.page_server import PageServer
from cadcon_plugin.workflows.labelling.progress import Progress
from tests.answers.support import FOLDER, TAGS, answers, cells, go, history, numbered, press
from tests.browser import find_browser, open_page

NO, YES = frozenset(["negative"]), frozenset(["positive"])


class Learner:
    """Says "positive" once it has `enough` answers, and doubts the texts with the highest ids most."""

    is_current = True

    def __init__(self, folder, history, enough=10):
        self.enough = enough

    def knows(self, text):
        return True

    def doubts(self, history):
        return {key: int(text.id) for key, text in history.batch.texts.items()}

    def guesses(self, history, texts, answers):
        return dict.fromkeys(history.batch.texts, YES if len(answers) >= self.enough else NO)

    def baseline_guesses(self, history, texts):
        return dict.fromkeys(history.batch.texts, NO)


def publish(folder):
    (folder / "report.html").write_text("<title>Report</title>")


@contextmanager
def page():
    server = PageServer(Desk(FOLDER, Learner, publish), "", 0)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


def request(url, body=None, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    data = body and json.dumps(body).encode()
    try:
        with opener.open(urllib.request.Request(url, data, {"Content-Type": "application/json"} | headers)) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        error.close()
        return error.code


def test_it_needs_its_token_and_refuses_other_hosts_origins_and_labels():
    go(numbered(9))
    answer = {"do": "answer", "text": 0, "labels": ["positive"]}
    with page() as url:
        act = url.replace("/?", "/act?")
        assert [request(each) for each in (url, url.partition("?")[0], url[:-1], url + "%C3%A9")] == [200, *[403] * 3]
        refused = [request(act, answer, Host="other.test"), request(act, answer, Origin="http://other.test")]
        assert [*refused, request(act.partition("?")[0], answer)] == [403] * 3
        mistakes = [{"labels": ["postive"]}, {"labels": ["negative", "positive"]}, {"text": 99}]
        assert [request(act, answer | each) for each in mistakes] == [400] * 3
        assert answers() == {}
        assert (request(act, answer), len(answers())) == (200, 1)
    assert cells()[0] == "positive"


def test_it_asks_at_random_while_harden_trains_and_then_mostly_by_doubt():
    def answer(count):
        for _ in range(count):
            desk.act(Action(do="answer", text=desk.act(Action())["text"]["number"], labels=["positive"]))
        return [each.text for each in history().questions[history().batch_id].values() if each.drawn == DOUBT]

    go(numbered(300))
    with Desk(FOLDER, lambda *own: Learner(*own) if Path("out/harden.json").exists() else None, publish) as desk:
        assert answer(8) == []
        Path("out/harden.json").write_text("{}")
        deadline = time.monotonic() + 30
        while not desk.overview(Action())["has_model"] and time.monotonic() < deadline:
            time.sleep(0.05)
        by_doubt = answer(15)
    assert len(by_doubt) > 6
    assert min(int(each.id) for each in by_doubt) > 280


@pytest.mark.parametrize(("enough", "has_levelled"), [(10, True), (60, False)])
def test_the_curve_scores_earlier_fits_on_todays_sample(enough, has_levelled):
    go([row | {"label": "negative" if at < 20 else "positive"} for at, row in enumerate(numbered(80))])
    measured = Progress(Learner(FOLDER, history(), enough)).measure(history())
    expected = [(count, 0.75 if count >= enough else 0.25) for count in (0, 10, 25, 50, 75, 80)]
    assert [tuple(point.values()) for point in measured["curve"]] == expected
    change = 0 if has_levelled else 1
    assert measured["lately"] == {"answers": 30, "gain": change / 2, "changed": change, "has_levelled": has_levelled}
    assert measured["figures"]["gain"]["value"] == 0.5


@pytest.mark.skipif(not find_browser(), reason="needs Chromium and its driver")
def test_by_keyboard_in_a_real_browser():
    target = [{"id": at, "text": f"<img src=x onerror=\"document.title='run'\"> {at}"} for at in range(30)]
    go(target, count=12, labels=TAGS)
    press("1\n" * 9, who="Ann")
    with page() as url, open_page(url) as browser:

        def shown(identifier):
            return browser.find_element("id", identifier).text

        def wait(condition):
            WebDriverWait(browser, 30, 0.02).until(lambda _: condition())

        def typing(*keys):
            before = shown("text")
            ActionChains(browser).send_keys(*keys).perform()
            wait(lambda: shown("text") != before)
            return before

        wait(lambda: shown("text").startswith("<img"))
        first, second = typing("1232", Keys.ENTER), typing("s")
        typing("u")
        assert typing("n") == second
        ActionChains(browser).send_keys("+", "<b>music</b>", Keys.ENTER).perform()
        wait(lambda: "<b>music</b>" in shown("labels"))
        third = typing("4", Keys.ENTER)
        assert [answers()[text] for text in (first, second, third)] == ["cast|story", "none", "<b>music</b>"]
        wait(lambda: "12 answers of this batch" in shown("status") and shown("own-heading").endswith("(3)"))
        browser.find_elements("css selector", "#own button")[-1].send_keys(Keys.ENTER)
        wait(lambda: shown("text") == first)
        typing("1", Keys.ENTER)
        assert answers()[first] == "story"
        assert (browser.title, browser.get_log("browser")) == ("Label out", [])
        browser.find_element("id", "publish").send_keys(Keys.ENTER)
        wait(lambda: shown("report"))
        browser.switch_to.window(browser.window_handles[1])
        wait(lambda: browser.title == "Report")
