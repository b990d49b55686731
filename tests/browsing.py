"""Looking at pages in a real browser."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

NASTY = "</script><img src=x onerror=alert(1)>"


@contextmanager
def visiting(browser, address, origin=None):
    """The page, which must log no error and ask for nothing from elsewhere."""
    page, faults = browser.new_page(), []

    def route(request):
        if request.request.url.startswith(origin or address):
            return request.continue_()
        faults.append(request.request.url)
        return request.abort()

    page.route("**/*", route)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    with page:
        page.goto(address)
        yield page
    assert not faults


@contextmanager
def report(cli, browser, *studies):
    cli("report", *studies, "-o", "report.html")
    with visiting(browser, Path("report.html").resolve().as_uri()) as page:
        expect(page.locator(".plot .cartesianlayer")).to_have_count(
            page.locator(".plot").count(), timeout=60_000
        )
        yield page


def drawn(page, title):
    """The traces that the chart of this title shows now."""
    figure = page.locator(".chart", has=page.get_by_role("heading", name=title, exact=True))
    return figure.first.locator(".plot").evaluate("plot => plot.data")


def cells(page, question, index=0):
    """The rows of a table in the section that answers this question, with its header first."""
    section = page.locator("section", has=page.get_by_role("heading", name=question, exact=True))
    rows = section.first.locator("table").nth(index).locator("tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")
