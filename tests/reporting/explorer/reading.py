"""What a reader sees on the page."""

from urllib.parse import parse_qsl, urlsplit

from tests.simulated import routing

DESKTOP, PHONE = {"width": 1366, "height": 800}, {"width": 390, "height": 800}


def squares(page, query):
    return page.locator(f'#grid tr:has(b[title="{query}"]) .symbol')


def listed(page):
    return page.locator("#grid tbody b").all_text_contents()


def prompt(page, card):
    messages = page.locator(f"#{card}-prompt .message")
    roles, contents = (messages.locator(part).all_text_contents() for part in (".role", "pre"))
    return list(zip(roles, contents, strict=True))


def replies(page):
    return page.locator(".reply").all_text_contents()


def chosen(page, which='[aria-selected="true"]'):
    """The query and the column of the chosen square."""
    return tuple(page.locator(f"td{which}").evaluate("e => [e.parentElement.querySelector('b').title, e.cellIndex]"))


def focused(page):
    return chosen(page, ":focus")


def address(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def everything_shown(page):
    pickers = page.locator("select, input").evaluate_all("all => all.map(e => e.value)")
    return pickers, listed(page), chosen(page), page.inner_text("#detail")


def is_on_screen(page, selector):
    box = page.locator(selector).bounding_box()
    return 0 <= box["y"] <= page.viewport_size["height"] - box["height"]


def tickets_listed(page):
    return [routing.tickets_in(text)[1] for text in page.locator("#grid tbody .query").all_text_contents()]


def table_rows(page, header, which=0):
    """The cells of a table that has this header."""
    rows = page.locator(f'table:has(thead th:text-is("{header}"))').nth(which).locator("tbody tr")
    return rows.evaluate_all("all => all.map(row => [...row.cells].map(cell => cell.textContent))")
