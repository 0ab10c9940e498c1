"""SurgPrOD with its default settings, on the default phantom's grades."""

import numpy as np


def test_it_learns_from_the_findings_and_from_nothing_else(new_study):
    study = new_study(detectors=[], ablations=[], phantom={"tracked_cases": 0}, model={"variants": ["gl_sca"]})

    def run():
        study.run("dvc", "repro")
        tests = [study.json(f"results/difficulty/{scale}.json")["test"] for scale in ("parkland", "sugrue", "nassar")]
        by_window = np.mean(
            [[window["qwk"] for window in test["scores"]["gl_sca"]["by_window"]] for test in tests], axis=0
        )
        return np.mean([test["scores"]["gl_sca"]["qwk"] for test in tests]), by_window

    # By chance QWK is 0, with a standard error of about 0.1 over three test sets of 30 cases.
    overall, by_window = run()
    assert overall > 0.4
    assert abs(by_window[0]) < 0.25 and by_window[:6].mean() < by_window[6:12].mean() < by_window[12:].mean()
    assert "the study has no boxes" in (study.root / "reports/index.html").read_text()
    study.set(split={"shuffle_grades": True})
    assert abs(run()[0]) < 0.25
