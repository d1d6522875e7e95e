"""The report and the sweep's page, as Chromium shows them."""

import os
import re
import shutil

import pytest
from batch_helpers import HOSTILE, SMALL
from conftest import pair
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1280,900",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, page):
        self.driver.get(page.as_uri())

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)",
            selector)

    def charts(self, expression):
        return self.driver.execute_script(
            f"return Object.values(Chart.instances).map((chart) => {expression})")


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    """A script's error, or a request that the page's policy refuses, fails the test."""
    yield Browser(chromium)
    assert chromium.get_log("browser") == []


@pytest.fixture
def report(qedsim, browser):
    def show(scenario, *options, status=0):
        run = qedsim.run(scenario, "--report", *options, status=status)
        browser.open(run.folder / "report.html")
        assert browser.texts("h2") == ["Over time", "Bottleneck", "Latency", "Caches", "Exchanges",
                                       "Details"]
        assert not re.search(r"\b(undefined|NaN|null|false|object)\b", browser.find("main").text)
        return run

    return show


def test_the_plots_of_an_incast_are_drawn_and_zoom_together(report, browser):
    report("incast")
    assert browser.texts("#verdict") == ["Passed"]
    assert [title.split()[0] for title in browser.texts("#plots h3")] == [
        "Goodput", "Queues", "DCQCN"]
    assert browser.charts("chart.data.datasets.length") == [1, 2, 16, 1]
    assert "rate_limiter" in browser.find("#bottleneck td b").text

    def spans():
        return set(browser.charts("chart.scales.x.max - chart.scales.x.min")[:3])

    [whole], canvas = spans(), browser.find("#plots canvas")
    webdriver.ActionChains(browser.driver).drag_and_drop_by_offset(canvas, 100, 0).perform()
    [part] = spans()
    assert part == pytest.approx(whole * 100 / browser.charts("chart.chartArea.width")[0], rel=0.02)
    webdriver.ActionChains(browser.driver).double_click(canvas).perform()
    assert spans() == {whole}


def test_every_curve_has_an_entry_of_its_own_in_a_legend_which_hides_it(report, browser):
    report("incast")
    labels = browser.charts("chart.data.datasets.map((line) => line.label)")
    assert browser.texts(".legend button") == [label for chart in labels for label in chart]
    looks = browser.charts("chart.data.datasets.map((line) => line.borderColor + line.borderDash)")
    assert len(set(looks[2])) == 16

    browser.find("#plots .card:nth-child(3) .legend button:last-child").click()
    assert browser.charts("chart.getVisibleDatasetCount()") == [1, 2, 15, 1]


def test_the_stages_of_a_first_write_show_its_misses(report, browser):
    report(pair(size=64, count=1))
    # docs/timing.md: 191 cycles at each end, of 2332 from the fetch to the ACK.
    assert browser.texts(".stages .key > span")[2:5] == [
        "requester's misses 509 ns", "responder's misses 509 ns", "wire 5.2 µs"]


def losing(message, nic=None, **load):
    return {"nic": nic or {}, "hosts": [{"name": name, "nics": 2 if "llc" in message else 1}
                                        for name in "ab"],
            "workloads": [{"name": "load", "from": "a", "to": "b", **load}],
            "faults": [{"name": "lose", "link": "a", "direction": "tx", "action": "drop",
                        "match": {"type": message}, "nth": 1}]}


IWARP = {"protocol": "iwarp"}


@pytest.mark.parametrize("family, message, scenario", [
    ("CM", "cm_req", {"kind": "verbs", "connect": "cm"}),
    ("LLC", "llc_add_link", {"kind": "smc"}),
    ("MPA", "mpa_request", {"kind": "verbs", "nic": IWARP}),
    ("RPC", "nfs_write", {"kind": "nfs", "op": "write"}),
    ("RPC", "nfs_write", {"kind": "nfs", "op": "write", "nic": IWARP}),
])
def test_the_ladder_marks_the_lost_message_and_shows_its_repeat(report, browser, family, message,
                                                                scenario):
    report(losing(message, **scenario))
    [struck] = browser.texts("#ladder .struck")
    assert message in struck and "lose: drop" in struck
    assert len(browser.texts("#ladder .struck .lost")) == 1
    assert any(message in row for row in browser.texts("#ladder .message:not(.struck)"))

    browser.find("#ladder button").click()
    assert "did not arrive" in browser.find("#ladder .detail").text
    browser.driver.find_element(By.XPATH, f"//label[.='{family}']").click()
    assert not any(message in row for row in browser.texts("#ladder .message"))


@pytest.mark.parametrize("scenario, reason", [
    (pair(top={"stop": "1ns"}), "timeout"),
    (pair(ack_timeout="1ms", top={"faults": [{"link": "a", "action": "drop"}]}), "retry_exceeded"),
])
def test_a_run_that_moves_nothing_still_has_a_page_that_says_why(report, browser, scenario, reason):
    report(scenario, status=1)
    assert browser.texts("#verdict") == ["Failed"] and reason in browser.find(".alarm").text


def test_the_counters_can_be_searched(report, browser):
    report(SMALL)
    browser.find("#details summary").click()
    browser.find("#details input").send_keys("a.nic0 requester data_packets")
    assert browser.texts("#details td") == ["hosts.a.nic0.requester.data_packets", "8"]


def test_names_and_descriptions_stay_text(qedsim, report, browser):
    description = HOSTILE + "</script><script>alert(1)</script>"
    report(qedsim.write({**SMALL, "description": description}, f"{HOSTILE}.yaml"))
    assert browser.texts("h1, #description") == [f"{HOSTILE} Passed", description]
    assert browser.texts("img") == []


def test_a_sweep_is_plotted_along_the_axis_that_is_chosen(qedsim, browser):
    markup = "<img src=x onerror=alert(1)>"
    process = qedsim("sweep", qedsim.write(SMALL), "--vary", "workloads.load.size=100,1KB,64k",
                     "--vary", f"workloads.load.count,description=1:plain,3:{markup}",
                     "--metric", "workloads.load.bytes")
    assert process.returncode == 2
    browser.open(qedsim.folder / "out/s-sweep/sweep.html")
    assert browser.texts("#verdict") == ["4 passed, 2 bad_input"]
    lines = "chart.data.datasets.map((line) => line.data)"
    assert browser.charts(lines) == [[[100, 1000, None], [300, 3000, None]]]
    Select(browser.find("select")).select_by_index(1)
    assert browser.charts(lines) == [[[100, 300], [1000, 3000], [None, None]]]
    assert f"3 : {markup}" in browser.texts("td") and browser.texts("img") == []


def test_a_sweep_draws_slowdown_with_a_line_for_each_point(qedsim, browser):
    qedsim("sweep", "web-search", "--set", "expect=", "--set", "workloads.web.duration=300us",
           "--vary", "nic.congestion.algorithm=dcqcn,hpcc", "--vary", "seed=1,2", "--out", "out")
    browser.open(qedsim.folder / "out/sweep.html")
    Select(browser.find("#plots select")).select_by_index(1)
    assert browser.texts("#slowdown h3") == ["Median web", "95th percentile web",
                                             "99th percentile web"]
    assert browser.charts("chart.data.datasets.map(({label}) => label)")[:3] \
        == [[f"algorithm {name}, seed {seed}" for name in ("dcqcn", "hpcc") for seed in (1, 2)]] * 3
