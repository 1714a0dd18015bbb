from tests.benchmarks.browser.reading import browser, opened

__all__ = ["browser", "opened"]
