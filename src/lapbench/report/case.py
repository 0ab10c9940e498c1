"""One case's motion, for its surgeon."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from lapbench.report import charts
from lapbench.report.cohort import INSTRUMENT_FIGURES, SAME_RATE, WITHHELD, instrument_rows, table_of
from lapbench.report.glossary import (
    CORRECTED,
    CORRECTED_TEXT,
    HEADLINE,
    LEFT_OUT,
    NO_VERDICT,
    NOT_RANKED,
    OF_ONE_INSTRUMENT,
    PIXEL,
    PIXEL_TEXT,
    SHARED,
    SOMEONE_ELSES,
    UNSEEN,
    Apms,
    terms_of,
    value_and_unit,
)
from lapbench.report.page import MetricCard, ReportSection
from lapbench.report.summary import CaseSummary, Figures
from lapbench.report.table import ReportTable
from lapbench.report.text import DASH, clock, counted, listed
from lapbench.report.trust import has_figures

FEWEST_PEERS = 3


def standing(value: float, peers: np.ndarray) -> str:
    """How a value stands among the other cases', or nothing if they are too few."""
    peers = peers[~np.isnan(peers)]
    if len(peers) < FEWEST_PEERS:
        return ""
    same = np.isclose(peers, value, rtol=1e-3, atol=0)
    counts = {
        "higher than in": np.sum(~same & (peers < value)),
        "the same as in": np.sum(same),
        "lower than in": np.sum(~same & (peers > value)),
    }
    if len(peers) in counts.values():
        return f"{max(counts, key=counts.__getitem__).capitalize()} all {len(peers)} other cases."
    parts = [f"{words} {count}" for words, count in counts.items() if count]
    return f"{listed(parts).capitalize()} of the {len(peers)} other cases."


def metric_cards(apms: Apms, figures: Figures, peers: Mapping[str, np.ndarray]) -> list[MetricCard]:
    """The leading figures. `peers` has, by figure, the values of the cases to rank this one against."""
    terms = terms_of(apms)
    withheld = (apms["corrected"] or {}).get("withheld", {})
    cards = []
    for key in (key for key in HEADLINE if key in terms):
        term = terms[key]
        value = figures.values.get(key)
        if value is None:
            why = withheld.get(key, "too little was tracked")
            cards.append(MetricCard(term.label, DASH, "", f"Withheld: {why}.", ""))
            continue
        text, unit = value_and_unit(key, term, value)
        if key in figures.errors:
            unit = f"{unit} ± {figures.errors[key]:.0%}".strip()
        rank = standing(value, peers[key]) if key in peers and key in figures.comparable else ""
        cards.append(MetricCard(term.label, text, unit, term.meaning, rank))
    return cards


def coverage_text(apms: Apms, unseen_s: float = 0.0) -> str:
    """How much of the video the figures rest on. `unseen_s` is the time that was not looked at."""
    coverage = apms.get("coverage") or {}
    left_out_s = {LEFT_OUT[status]: time_s for status, time_s in coverage.get("left_out_s", {}).items()}
    left_out_s[SOMEONE_ELSES] = apms["left_out_s"]
    left_out_s[UNSEEN] = unseen_s
    left_out = [f"{clock(time_s)} ({reason})" for reason, time_s in left_out_s.items() if round(time_s)]
    sentences = [f"The time that counts is {clock(apms['duration_s'])}."]
    if left_out:
        sentences.append(f"Left out: {listed(left_out)}.")
    if coverage and has_figures(apms):
        sentences.append(f"Of the instruments' time in view, {coverage['measured_share']:.0%} was measured.")
    if round(coverage.get("camera_unknown_s", 0)):
        sentences.append(f"The camera's motion could not be told for {clock(coverage['camera_unknown_s'])}.")
    if apms["fps"]:
        rate = f"Instruments were detected in {apms['fps']:.3g} frames a second"
        followed_fps = apms["followed_fps"]
        is_followed = followed_fps > SAME_RATE * apms["fps"]
        sentences.append(f"{rate}, and followed in {followed_fps:.3g}." if is_followed else f"{rate}.")
    return " ".join(sentences)


def overview_section(case: CaseSummary, peers: Mapping[str, np.ndarray], synthetic: bool) -> ReportSection:
    """Each instrument's own figures, and then the whole case's. `peers` is as for `metric_cards`."""
    apms = case.apms
    coverage = coverage_text(apms, case.unseen_s)
    if case.figures is None:
        warning = f"There is nothing to measure in this case. {case.distrust}"
        return ReportSection("At a glance", coverage, synthetic=synthetic, warnings=[warning])
    warnings = [f"This case cannot be trusted, and is not ranked. {case.distrust}"] if case.distrust else []
    tables = []
    if apms["corrected"]:
        terms = {key: OF_ONE_INSTRUMENT[key] for key in INSTRUMENT_FIGURES}
        note = f"Measured is the share of its time in view that could be measured. {WITHHELD}"
        tables.append(table_of("instruments", "Each instrument", instrument_rows(apms, case.names), terms, note))
    units = CORRECTED_TEXT if apms["corrected"] else f"{apms['corrected_reason']} {PIXEL_TEXT}"
    text = f"{coverage}\n\n{NO_VERDICT} {units} {NOT_RANKED}"
    cards = metric_cards(apms, case.figures, {} if case.distrust else peers)
    return ReportSection("At a glance", text, tables, synthetic=synthetic, cards=cards, warnings=warnings)


def corrections_section(applied: list[str], unmatched: list[str], has_overlay: bool, synthetic: bool) -> ReportSection:
    """What a review changed. Each correction is a sentence."""
    rows = pd.DataFrame(
        [{"Correction": text, "Applied": "yes"} for text in applied]
        + [{"Correction": text, "Applied": "no: there is no such track now"} for text in unmatched]
    )
    text = (
        "The figures on this page include these corrections, as do `apm-reviewed.json` and `tracks-reviewed.csv`. "
        "`apm.json` and `tracks.csv` are as the analysis made them"
    )
    text += ", and so is the video." if has_overlay else "."
    warnings = [f"{counted(len(unmatched), 'correction')} could not be applied."] if unmatched else []
    table = ReportTable("corrections", "Corrections, in order", rows)
    return ReportSection("Corrections", text, [table], synthetic=synthetic, warnings=warnings)


def _withheld_note(values: Apms, terms: Mapping[str, object], subject: str) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for key, why in values["withheld"].items():
        if key in terms:
            by_reason.setdefault(why, []).append(OF_ONE_INSTRUMENT[key].label.lower())
    return [f"Withheld{subject}, as {why}: {', '.join(labels)}." for why, labels in by_reason.items()]


def _corrected_tables(apms: Apms, names: Mapping[int, str]) -> list[ReportTable]:
    rows = instrument_rows(apms, names)
    note = [
        sentence
        for first, values in rows[: charts.MOST_INSTRUMENTS]
        for sentence in _withheld_note(values, OF_ONE_INSTRUMENT, f" for {first['Instrument']}")
    ]
    whole = [({"Instrument": "All"}, apms["corrected"])]
    whole_note = _withheld_note(apms["corrected"], CORRECTED, "")
    return [
        table_of("instruments_all", "All figures of each instrument", rows, OF_ONE_INSTRUMENT, " ".join(note)),
        table_of("corrected", "All figures of the whole case", whole, CORRECTED, " ".join(whole_note)),
    ]


def detail_section(apms: Apms, names: Mapping[int, str], paths: pd.DataFrame, heat_map: np.ndarray) -> ReportSection:
    """`paths` has `name, stretch, x, y`, in views if the case has corrected figures and otherwise in pixels."""
    synthetic = apms["synthetic"]
    tables = [replace(table, folded=True) for table in _corrected_tables(apms, names)] if apms["corrected"] else []
    if apms["phases"]:
        terms = {key: term for key, term in terms_of(apms).items() if key in HEADLINE}
        basis = "corrected" if apms["corrected"] else "pixel"
        phases = [({"Phase": phase}, values | (values[basis] or {})) for phase, values in apms["phases"].items()]
        tables.append(table_of("phases", "By phase", phases, terms))
    rows = [({"Tool": tool, "In view (s)": values["time_in_view_s"]}, values) for tool, values in apms["tools"].items()]
    rows.append(({"Tool": "All"}, {**apms, **apms["pixel"]}))
    terms = PIXEL | {"duration_s": SHARED["duration_s"]}
    pixel = table_of("pixel", "The paper's APMs, in pixels", rows, terms, PIXEL_TEXT)
    tables.append(replace(pixel, folded=bool(apms["corrected"])))
    pictures = [charts.heat_maps("heat_map", {"": heat_map}, float(heat_map.max()), synthetic)]
    if len(paths):
        pictures.append(charts.trajectories(paths, "views" if apms["corrected"] else "pixels", synthetic))
    return ReportSection("Instruments", "Where and how each one moved.", tables, pictures, synthetic)
