"""What the report says of a search, and of several."""

from tests.browsing import report
from tests.support import QUICK_FLAGS, ROOT


def test_studies_are_compared_and_a_grid_gets_a_heat_map(cli, browser):
    cli("run", ROOT / "studies" / "boston-grid.toml", "--param=epochs=10")
    cli("run", "boston", *QUICK_FLAGS, "--finalists=0")
    with report(cli, browser, "boston-grid", "boston-tpe") as page:
        assert "Units by learning rate" in page.locator("h3").all_inner_texts()
        assert {"boston-grid", "boston-tpe"} <= set(page.locator(".legendtext").all_text_contents())
        command = page.inner_text("pre")
    assert (
        cli(*command.split()[1:], "--json", "--study=boston-grid").json["trials"]["complete"] == 20
    )
