"""Analyses many cases into an output folder. Each is kept as soon as it is finished, and redone only if it changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lapbench.analysis.case import FILES, GRADES, MOTION, TRACKS, Case, CaseAnalysis
from lapbench.analysis.pages import case_folders, folders_in, write_pages
from lapbench.core.errors import Problems, some
from lapbench.core.outputs import OutputFolder, Receipt
from lapbench.core.params import RunParams
from lapbench.core.progress import say
from lapbench.core.workers import fan_out, stop_workers
from lapbench.data.footage import open_footage
from lapbench.data.timeline import find_phases
from lapbench.study.versions import version_notes

PAGES = "pages"


@dataclass
class _Task:
    """A case on its way to a worker and back. The mappings go by the kind of part."""

    case: Case
    kept_keys: dict[str, str | None]
    """Of the whole parts that the output folder already holds."""
    staging: dict[str, Path]
    finished: dict[str, Receipt] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)


def part_name(kind: str, case: str) -> str:
    """The name of one of a case's parts in the output folder."""
    return f"{kind} {case}"


def _work(analysis: CaseAnalysis, task: _Task, run: RunParams) -> _Task:
    """Runs in a worker. Writes the outdated parts into their staging folders."""
    case = task.case
    folders = {kind: staging / case.folder for kind, staging in task.staging.items()}
    with task.problems.gather():
        keys = analysis.keys(case)
        outdated = {kind for kind, key in keys.items() if key != task.kept_keys[kind]}
        if not outdated:
            return task
        timing = case.recording.validate()
        notes: dict[str, list[str]] = {}
        if outdated & {TRACKS, MOTION}:
            notes[TRACKS] = []
            notes[MOTION] = timing.notes + analysis.measure(case, folders[TRACKS], folders[MOTION], run)
        if GRADES in outdated:
            notes[GRADES] = analysis.grade(case, folders[GRADES], run)
        task.finished = {kind: Receipt(key=keys[kind], notes=notes[kind]) for kind in notes}
    return task


def _task_for(case: Case, analysis: CaseAnalysis, folder: OutputFolder) -> _Task | None:
    """None if the case's results are up to date. Refuses a case whose files hold somebody's work."""
    kept_keys = {kind: folder.key_of(part_name(kind, case.name)) for kind in FILES}
    if analysis.has_quick_keys(case) and kept_keys == analysis.keys(case):
        return None
    for kind, names in FILES.items():
        is_written = analysis.grading.checkpoints if kind == GRADES else analysis.weights
        folder.check(part_name(kind, case.name), [f"{case.folder}/{name}" for name in names if is_written])
    return _Task(case, kept_keys, {kind: folder.new_staging() for kind in FILES})


def _analyse_cases(cases: list[Case], analysis: CaseAnalysis, folder: OutputFolder, problems: Problems) -> list[str]:
    """Returns the names of the cases whose results are now up to date."""
    tasks = []
    done = []
    for case in cases:
        with problems.gather():
            task = _task_for(case, analysis, folder)
            if task is None:
                done.append(case.name)
            else:
                tasks.append(task)
    if done:
        say(f"Already up to date: {some(done)}.")
    try:
        run = analysis.workspace.run
        for task in fan_out(partial(_work, analysis), tasks, run, "Analyzing", network=True, ordered=False):
            name = task.case.name
            with problems.gather():
                task.problems.raise_any()
                for kind in task.finished:
                    folder.check_staged(task.staging[kind])
                for kind, receipt in task.finished.items():
                    part = part_name(kind, name)
                    folder.commit(part, task.staging[kind], cases=[name], key=receipt.key, notes=receipt.notes)
                done.append(name)
    finally:
        stop_workers()
    return done


def analyse_all(
    analysis: CaseAnalysis,
    videos: Sequence[Path],
    out: Path,
    cases_file: Path | None,
    intervals_file: Path | None,
    phases: Path | None,
) -> Path:
    """Returns the cohort's page. A case that fails costs the others nothing, and is raised after the pages."""
    workspace = analysis.workspace
    notes = version_notes(workspace.root) if workspace.root else []
    for note in notes:
        say(note)
    problems = Problems()
    footage = open_footage(
        videos,
        workspace.stills_fps,
        cases=cases_file,
        intervals=intervals_file,
        variables=analysis.grading.variables,
        with_trainees=True,
        problems=problems,
    )
    recordings = footage.recordings
    phases_of = find_phases(phases, list(recordings), recordings) if phases and recordings else {}
    with OutputFolder(out) as folder:
        if not recordings or folder.cases() - set(recordings):
            problems.raise_any()  # These say why a case is absent.
        folder.check_cases(recordings)
        folders = case_folders(recordings, folders_in(out))
        folder.check(PAGES, ["index.html", *(f"{name}/index.html" for name in folders.values())])
        cases = [
            Case(name, folders[name], recording, footage.context, phases_of.get(name))
            for name, recording in recordings.items()
        ]
        done = _analyse_cases(cases, analysis, folder, problems)
        if done:
            parts = [part_name(kind, name) for name in sorted(done) for kind in FILES]
            case_notes = list(dict.fromkeys(note for part in parts for note in folder.receipts[part].notes))
            for note in case_notes:
                say(note)
            notes += [*case_notes, *(f"Not analyzed: {message}" for message in problems.messages)]
            outdated = sorted(folder.cases() - set(done))
            if outdated:
                notes.append(f"The results of {some(outdated)} are from an earlier run, with its data and settings.")
            with folder.replacing(PAGES) as staging:
                write_pages(out, staging, folders, notes, footage.context.cases, workspace)
    problems.raise_any()
    return out / "index.html"
