"""The field's terms in plain words. A page explains each of them once, where it first stands."""

import re
from collections.abc import Iterable

TERMS = {
    "QWK": "Quadratic weighted kappa: agreement with the true grade, where a far miss costs more than a near one. "
    "1 is perfect, and 0 is chance.",
    "Top-1": "The share of answers whose likeliest grade is the true one.",
    "F1": "For each class, the balance of finding its cases and naming no others, averaged. 1 is perfect.",
    "meanES": "Earliness and stability: how soon a method is confidently right, and stays so. A wrong answer costs "
    "nothing, so a dice roll scores well too.",
    "Settle": "The share of the time watched from which on the grade stays right.",
    "Log loss": "How little probability the true grade was given. Lower is better.",
    "ECE": "Expected calibration error: the gap between how sure a method says it is and how often it is right.",
    "AUROC": "The chance that a case with the outcome gets a higher probability than one without. 0.5 is chance, and "
    "1 is perfect.",
    "Brier": "The mean squared gap between a probability and what happened. Lower is better.",
    "Kappa": "Agreement beyond chance, counting every disagreement alike. 0 is chance, and 1 is perfect.",
    "τ": "The confidence that an answer needs to count in meanES.",
    "control": "A method that is simple on purpose, or that sees no video. A real method has to beat it.",
    "95% interval": "The range in which the true score is likely to lie, given so few cases.",
    "window": "A step of watching. The method answers again after each one.",
    "cross-validation": "The cases take turns to be the test cases, so that every one is tested.",
    "validation": "Cases that are used to choose settings. Only test cases give an unbiased score.",
    "SurgPrOD": "The published model that grades an operation's difficulty from a few frames of its first minutes.",
    "GL-SCA": "SurgPrOD's full form. G looks at frames from all that was seen, GL also at shorter stretches, and SCA "
    "lets those stretches inform each other.",
    "evidence model": "lapbench's own model, which looks at every frame and keeps the strongest signs of difficulty.",
    "oracle": "A method that is told what the simulated video has shown so far. No method can do better.",
    "ablation": "A test of how much one setting matters, by changing only that one.",
    "Parkland": "A scale of how inflamed the gallbladder looks, from 1 (normal) to 5.",
    "Nassar": "A scale of how difficult a gallbladder operation is, from 1 (easy) upwards.",
    "Sugrue": "A score of operative findings, grouped into grades. Higher is more difficult.",
    "phantom": "lapbench's simulator of operations, in which the truth is known.",
    "mAP50": "Mean average precision: how well instruments are found and named, where a box must overlap the true one "
    "by half. 1 is perfect.",
    "mAP50-95": "The same, averaged over ever stricter overlaps.",
    "AP50": "Average precision: mAP50 for one kind of tool.",
    "HOTA": "How well instruments are both found and told apart over time. 1 is perfect.",
    "DetA": "The part of HOTA that is about finding instruments.",
    "AssA": "The part of HOTA that is about keeping each instrument's identity.",
    "MOTA": "1 less the misses, false boxes and switches, per true box. It can be below 0.",
    "IDF1": "The share of boxes that have the right identity.",
    "Switches": "How often a tracker gave an instrument another identity.",
    "APM": "Automated performance metric: a figure of instrument motion that is measured from the video.",
    "SPARC": "Spectral arc length, a measure of how smooth a movement is. Nearer to 0 is smoother.",
    "jerk": "How abruptly the acceleration changes.",
    "Spearman's rho": "How far two figures rise together: +1 always, 0 not at all, −1 the opposite.",
}
_PATTERNS = {
    term: re.compile(rf"(?<![\w-]){re.escape(term)}s?(?![\w-])", re.IGNORECASE if term.islower() else 0)
    for term in TERMS
}


def first_uses(passages: Iterable[str]) -> list[dict[str, str]]:
    """For each passage of a page, in order, the terms that no earlier one holds, with their meanings."""
    waiting = dict(_PATTERNS)
    uses = []
    for passage in passages:
        found = [term for term, pattern in waiting.items() if pattern.search(passage)]
        uses.append({term: TERMS[term] for term in found})
        for term in found:
            del waiting[term]
    return uses
