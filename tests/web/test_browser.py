"""The page in a real browser."""

import pandas as pd
import pytest

import siftvote as sv

pytest.importorskip("selenium")
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

pytestmark = pytest.mark.xdist_group("browser")
ODD = "<img src=x onerror=\"document.title='ran'\">'</script>"
DROP = """const moved = new DataTransfer();
moved.items.add(new File([arguments[1]], arguments[0]));
document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: moved, bubbles: true}));"""


def find(browser, selector):
    """The element, once the page has done all that it was asked."""
    script = """return document.readyState == "complete" && !document.querySelector("#busy").textContent
        && document.querySelector(arguments[0])"""
    return WebDriverWait(browser, 120, 0.1).until(lambda _: browser.execute_script(script, selector))


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()
    find(browser, "main")


def tab_to(browser, selector):
    for _ in range(60):
        if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
            return
        ActionChains(browser).send_keys(Keys.TAB).perform()
    pytest.fail(f"The keyboard does not reach {selector}.")


def test_from_the_example_to_predictions_by_keyboard(browser, page, tmp_path):
    browser.get(page.address)
    tab_to(browser, "#example")
    press(browser, Keys.ENTER)
    assert "178 samples · 13 features" in find(browser, ".understood h2").text
    assert find(browser, "#run").rect["y"] < 700
    tab_to(browser, ".cells button")
    press(browser, Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    tab_to(browser, "[data-role=drop]")
    press(browser, Keys.ENTER)
    assert find(browser, "td.dropped").get_attribute("data-column") == "alcohol"
    assert browser.switch_to.active_element.text == "alcohol"
    tab_to(browser, "#ask-fit")
    press(browser, Keys.DOWN, Keys.DOWN, Keys.DOWN)
    tab_to(browser, "#run")
    press(browser, Keys.ENTER)
    find(browser, "#progress")
    browser.refresh()
    browser.switch_to.frame(find(browser, "iframe, .error"))
    WebDriverWait(browser, 60).until(lambda _: "accuracy" in browser.find_element("tag name", "body").text)
    browser.switch_to.default_content()
    assert "--drop alcohol" in find(browser, "#command").get_attribute("textContent")
    assert "--recipe chaid" in find(browser, "#command").get_attribute("textContent")

    sv.example().drop(columns="class").iloc[[0, -1]].to_csv(tmp_path / "new.csv", index=False)
    find(browser, "#files").send_keys(str(tmp_path / "new.csv"))
    find(browser, "#run").click()
    find(browser, ".result, .error")
    calls = [one.text for one in browser.find_elements("css selector", ".result td:nth-child(2)")]
    assert calls == ["cultivar 1", "cultivar 3"]


def test_the_readers_question_is_answered_by_a_button(browser, page, tmp_path):
    wines = sv.example()
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        wines[::2].to_excel(book, sheet_name="Monday", index=False)
        wines[1::2][:80].to_excel(book, sheet_name="Tuesday", index=False)
    browser.get(page.address)
    find(browser, "#files").send_keys(str(tmp_path / "book.xlsx"))
    assert not find(browser, "#run").is_enabled()
    find(browser, "#column-class").click()
    find(browser, "[data-role=target]").click()
    find(browser, ".question button[data-do*=Tuesday]").click()
    assert "80 samples" in find(browser, ".understood h2").text and find(browser, "#run").is_enabled()


def test_a_dropped_files_text_stays_text(browser, page):
    frame = sv.example()[::4].rename(columns={"class": ODD}).replace("cultivar 1", ODD)
    browser.get(page.address)
    browser.execute_script(DROP, "<b>'ü #1?.csv", frame.to_csv(index=False))
    find(browser, "td:nth-child(3) button").click()
    assert ODD in find(browser, "#column-name").text
    find(browser, "[data-role=target]").click()
    assert find(browser, "td.target").text == ODD and find(browser, ".file button").text == "<b>'ü #1?.csv"
    assert not browser.find_elements("css selector", "main img, main script") and browser.title != "ran"


def test_a_wrong_number_is_said_beside_its_field_and_typing_is_kept(browser, page):
    browser.get(page.address)
    find(browser, "#example").click()
    find(browser, "#more-asking summary").click()
    find(browser, "#folds").send_keys("1", Keys.TAB)
    find(browser, "#run").click()
    assert "2" in find(browser, "#folds ~ .error").text and not page.workspace.runs("wine")
    press(browser, Keys.BACKSPACE, Keys.DELETE, "4", Keys.TAB, "2")
    press(browser, Keys.TAB)
    assert page.workspace.study("wine").asked == {"fit": {"folds": 4, "repeats": 2}}


def test_a_file_past_the_cap_is_refused_before_it_is_sent(browser, page):
    page._server.app.config["MAX_CONTENT_LENGTH"] = 10
    browser.get(page.address)
    browser.execute_script(DROP, "big.csv", "a,b\n" * 10)
    assert find(browser, ".start .error").text.startswith("big.csv: A file may have at most")
