import pytest
from playwright.sync_api import expect


@pytest.fixture
def phone(empty_hub, open_tab, add_plan, scan_at):
    add_plan(empty_hub)
    empty_hub.send("pi", scan_at())
    tab = open_tab(empty_hub, "survey", "phone")
    tab.sees("Tap the map where you stand")
    return tab


def test_a_walk_outlasts_a_dead_spot_and_a_reload(empty_hub, phone, pixel_of, carry):
    hub = empty_hub
    phone.press("Walk")
    for x, y in ((5, 5), (25, 5), (25, 15)):
        phone.tap_plan(*pixel_of(x, y))
    phone.press("Start walking")
    phone.sees("Walk straight to 2")
    carry(hub, "pi", 15, 5, scans=2)

    phone.allow("ERR_")
    phone.page.route("**/waypoints/*", lambda route: route.abort())
    phone.page.context.set_offline(True)
    phone.press("I am at 2")
    phone.sees("1 tap will be sent")
    carry(hub, "pi", 25, 8, scans=4)
    phone.page.context.set_offline(False)
    phone.page.reload()
    phone.sees("Walk straight to 3")
    assert hub.get("survey/visits")[0]["reached"] == 1
    phone.page.unroute("**/waypoints/*")
    phone.press("I am at 3")
    phone.sees("4 scans kept")

    # The first tap arrived after all four scans, and yet it divides them where it was made.
    first, second, *later = hub.survey_lines()
    assert [first["y"], second["y"]] == pytest.approx([5, 5], abs=0.3)
    assert first["x"] < second["x"] < 25
    assert later[-1]["x"] == pytest.approx(25, abs=0.3)
    assert later[-1]["y"] > 5


def test_a_start_whose_answer_was_lost_keeps_no_scans(empty_hub, phone, pixel_of, carry):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    phone.allow("ERR_")
    phone.page.route(
        "**/survey/visits",
        lambda route: lose_the_answer(route) if route.request.method == "POST" else route.fallback(),
    )
    phone.tap_plan(*pixel_of(5, 5))
    phone.press("Record here")
    phone.sees("nothing is recorded")
    carry(empty_hub, "pi", 35, 15, scans=2)
    assert len(empty_hub.survey_lines()) == 2
    phone.page.unroute_all(behavior="wait")
    empty_hub.until(lambda: phone.page.wait_for_timeout(50) or not empty_hub.survey_lines())
    assert [visit["ended"] for visit in empty_hub.get("survey/visits")] == ["stopped"]


def test_a_second_surveyor_must_take_over_and_mistakes_can_be_mended(empty_hub, phone, open_tab, carry):
    hub = empty_hub
    phone.press("Room")
    phone.fill("Room", "Kitchn")
    phone.press("Record this room")
    phone.sees("of 20 scans")
    carry(hub, "pi", 5, 5, scans=3)

    other = open_tab(hub, "survey")
    other.sees("Another browser is surveying with this device")
    expect(other.page.get_by_role("button", name="Stop")).to_have_count(0)
    other.press("Take over")
    other.press("Stop")
    phone.sees("3 scans kept: Kitchn")
    phone.press("Undo")
    phone.sees("Undone")
    assert hub.survey_lines() == []

    other.go("records")
    other.press("Restore")
    other.press("Rename Kitchn")
    other.fill("New name", "Kitchen")
    other.confirm("Rename")
    other.press("Delete Kitchen")
    assert [line["room"] for line in hub.survey_lines()] == ["Kitchen"] * 3
    other.confirm("Delete")
    other.sees("The survey is empty")
