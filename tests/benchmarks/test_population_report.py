from playwright.sync_api import expect

from ipd_benchmarks import Lattice, evolve, figures
from tests.benchmarks import test_report

browser, opened = test_report.browser, test_report.opened


def test_a_reader_goes_through_a_lattice_with_the_keyboard(opened):
    hostile = "</script><b>cooperator"
    population = {hostile: ("always_cooperate", 5), "always_defect": 5, "grim": 5}
    results = evolve(population, 3, "pairwise", Lattice(3, 5), mutation=0.5, rounds=2)
    colours = dict(zip(population, ([0, 114, 178, 255], [230, 159, 0, 255], [0, 158, 115, 255]), strict=True))
    with opened(results, {"width": 360, "height": 700}) as page:
        for key, generation in (("Home", 0), ("ArrowRight", 1), ("End", 3)):
            page.locator(".lattice input").press(key)
            expect(page.locator(".lattice output")).to_have_text(f"Generation {generation}")
            drawn = page.locator(".lattice canvas").evaluate(
                "canvas => [...canvas.getContext('2d').getImageData(0, 0, 5, 3).data]"
            )
            names = results.placement(generation).to_numpy().ravel()
            assert drawn == [value for name in names for value in colours[name]]
        expect(page.locator(".lattice .key")).to_contain_text(
            f"{hostile} {results.population[hostile][3]:.1%}"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    bands = figures(results)["population"].data
    assert list(bands[2].y) == results.population["grim"].round(4).tolist()
