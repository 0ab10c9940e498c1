from lapbench.detection.evaluation import CaseScores, PartScores
from lapbench.report.instruments import detection_section, errors_section


def part(case, precision, dice):
    return PartScores(
        map50=0.5,
        map=0.3,
        frames=9,
        tools={"hook": {"ap50": 0.5, "ap": 0.3, "boxes": 4}},
        confusion={"tools": ["hook", "none"], "counts": [[3, 1], [1, 0]]},
        precision=precision,
        recall=0.75,
        dice=dice,
        cases={case: CaseScores(source="ward", frames=9, map50=0.5, dice=dice)},
    ).model_dump()


def section(dice, history=()):
    about = {"parts": {"train": ["a"], "val": ["b"], "test": ["c"]}, "tools": ["hook"], "engine": "torch"}
    holdout = about | {"val": part("b", 0.9, None), "test": part("c", 0.7, dice)}
    return detection_section("d", {"operation": holdout}, True, history)


def test_detection_is_shown_at_its_threshold_and_by_operation():
    shown = section(0.8, [{"epoch": 1, "map50": 0.1, "loss": 3.0, "val_loss": None}])
    _, threshold, _, by_operation = (table.rows for table in shown.tables)
    assert threshold.set_index("Cases")["Precision"].to_dict() == {"Test": 0.7, "Validation": 0.9}
    assert by_operation.set_index("Operation")["Dice"].dropna().to_dict() == {"c": 0.8}
    assert shown.pictures[-1].name == "training_d"
    assert not any("Dice" in table.rows for table in section(None).tables)


def test_the_time_measured_does_not_stand_among_the_errors():
    rows = [
        {"boxes": "True", "method": method, "path_length": 0.1, "measured_share": share, "cases": 3}
        for method, share in (("The paper's", None), ("Corrected", 0.97))
    ]
    errors, coverage = (table.rows for table in errors_section("d", rows).tables)
    assert list(errors) == ["Boxes", "Method", "Path length", "Cases"]
    assert coverage.to_numpy().tolist() == [["True", "Corrected", 0.97]]
