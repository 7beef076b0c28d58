"""Headless Chromium for local files, and for the address of a server on loopback. No host name is looked up."""

import os
import shutil
import tempfile
from contextlib import contextmanager

from selenium import webdriver

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars"
)


def find_browser():
    """The paths of Chromium and its driver, or None."""
    names = ("chromium", "chromium-browser", "google-chrome")
    paths = next(filter(None, map(shutil.which, names)), None), shutil.which("chromedriver")
    return paths if all(paths) else None


@contextmanager
def open_page(path, width=1160, height=900):
    chromium, driver = find_browser()
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = [*FLAGS.split(), f"--window-size={width},{height}"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        for flag in (*flags, f"--user-data-dir={profile}"):
            options.add_argument(flag)
        # Given the driver's path, Selenium does not start its manager, which would go online.
        with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
            browser.get(path if isinstance(path, str) else path.resolve().as_uri())
            yield browser
