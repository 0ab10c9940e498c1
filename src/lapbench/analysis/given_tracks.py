"""Writes the results of `apm --out`, whose tracks come from the user, into an output folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from lapbench.analysis.batch import PAGES, part_name
from lapbench.analysis.case import MOTION
from lapbench.analysis.pages import COHORT, Cohort, case_folders, folders_in, write_cohort, write_pages
from lapbench.core.outputs import OutputFolder
from lapbench.study.workspace import Workspace


@contextmanager
def motion_folders(
    out: Path, cases: Iterable[str], cases_table: pd.DataFrame, workspace: Workspace
) -> Iterator[dict[str, Path]]:
    """Yields a folder for each case's motion. If the block succeeds, they move into `out` and the pages are written.

    Some cases of an earlier analysis may be measured again. Its tracks, its grades and its other cases then stay.
    """
    cases = list(cases)
    with OutputFolder(out) as folder:
        is_update = set(cases) < folder.cases()
        if not is_update:
            folder.check_cases(cases)
        names = case_folders(sorted({*cases, *folder.cases()}), folders_in(out))
        folder.check(PAGES, ["index.html", *(f"{name}/index.html" for name in names.values())])
        for case in cases:
            folder.check(part_name(MOTION, case), [f"{names[case]}/apm.json"])
        staged = {case: folder.new_staging() for case in cases}
        yield {case: staging / names[case] for case, staging in staged.items()}
        for staging in staged.values():
            folder.check_staged(staging)
        for case, staging in staged.items():
            folder.commit(part_name(MOTION, case), staging, cases=[case])
        with folder.replacing(PAGES) as staging:
            if is_update and (out / COHORT).is_file():
                write_cohort(out, staging, Cohort.load(out / COHORT))
            else:
                write_pages(out, staging, names, [], cases_table, workspace)
