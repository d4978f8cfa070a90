"""A simulated campus ten times UJIIndoorLoc's size, beside UJIIndoorLoc in the same run."""

from benchmarks import datasets
from benchmarks.measuring import Targets, train_measured
from benchmarks.peer import median_ms
from edgeloc import Locator
from edgeloc_train.evaluation import evaluate


def main() -> None:
    targets, uji, campus = Targets(), datasets.load("uji"), datasets.load("campus")
    survey, test = campus.train, campus.test
    small, large = train_measured(uji.train, "uji"), train_measured(survey, "campus")
    locators = Locator.load(small.path), Locator.load(large.path)
    scores = evaluate(locators[1], test).scores
    scans = [[scan.readings for scan in each.scans()] for each in (uji.test, test)]
    times = median_ms(
        {
            "uji": lambda n: locators[0].locate(scans[0][n]),
            "campus": lambda n: locators[1].locate(scans[1][n]),
        },
        range(len(test)),
    )
    targets.check("simulated campus: scans", len(survey), 200_000)
    targets.check("simulated campus: access points", len(survey.access_points), 5000)
    targets.check("simulated campus: training, s", large.seconds)
    targets.check("simulated campus: training, times UJI's", large.seconds / small.seconds, most=12)
    targets.check("simulated campus: training, GB", large.peak_gb, most=6)
    targets.check("simulated campus: model, MB", large.megabytes)
    targets.check("simulated campus: locate, times UJI's", times["campus"] / times["uji"], most=3)
    targets.check("simulated campus: mean error", scores.position.mean_error)
    targets.check("simulated campus: building and floor right, %", 100 * scores.building_and_floor)
    targets.finish()


if __name__ == "__main__":
    main()
