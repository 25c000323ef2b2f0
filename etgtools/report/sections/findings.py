"""What the study found, in a few sentences: the first thing that a reader sees."""

from collections.abc import Iterator

import pandas as pd

from etgtools.corrections import summarise_audit
from etgtools.plots.analyses import pooled_over
from etgtools.report.blocks import Section
from etgtools.report.sections.choice import rows_where
from etgtools.report.sections.recordings import worst_first
from etgtools.report.sources import drafted_masks, source_meanings
from etgtools.report.tables import counted, number, significant
from etgtools.results import StudyResults
from gazemodel.fixations import NOT_LOCATED, OCCLUDED, OUTSIDE, OVERALL
from gazemodel.scoring.contrasts import QUALITY, quality_warnings
from gazemodel.scoring.relaxation import CHANCES
from gazemodel.scoring.text_zones import HEADLINE_LEVEL_PCT
from gazemodel.scoring.trials import PEOPLE
from gazemodel.simulation import variant_label

MOST_NAMED = 5
ALPHA = 0.05
USABLE_SHARE = 0.8  # A recording with less of its time usable than this is named.
WITHOUT_POSITION = {
    OUTSIDE: "lay off the pictures",
    OCCLUDED: "were occluded",
    NOT_LOCATED: "were not located",
}


def findings_section(results: StudyResults) -> Section:
    scores = rows_where(results.scores, location=OVERALL, level_pct=HEADLINE_LEVEL_PCT)
    scores = scores.dropna(subset="hit_rate").set_index("source") if len(scores) else scores
    parts = [_trust(results), _contrasts(results)]
    if PEOPLE in scores.index:
        parts[1:1] = _text(results, scores), _nearest_model(results, scores)
    return Section("findings", "Findings", list(filter(None, map(" ".join, parts))))


def _trust(results: StudyResults) -> Iterator[str]:
    if (
        "mapped_share" not in results.recordings
        or (rows := rows_where(results.recordings, status="included")).empty
    ):
        return
    counts = rows.reindex(columns=list(WITHOUT_POSITION)).sum() / max(1, len(results.fixations))
    causes = [
        f"{number(share, '.1%')} {WITHOUT_POSITION[status]}" for status, share in counts.items() if share
    ]
    yield f"The eye tracker lost a median of {rows['lost_share'].median():.0%} of a recording's time."
    yield f"Of the fixations, {', '.join(causes)}." if causes else "Every fixation has a position."
    if audit := summarise_audit(results.analyses.get("audit", pd.DataFrame())):
        yield f"The audit of the mapping: {audit}"
    elif pd.notna(error_deg := rows["median_error_deg"].median()):
        yield f"The mapping estimates its own error at {error_deg:.1f}°; no audit has measured it."
    rows = worst_first(rows)
    doubtful = rows[(rows["usable_share"] < USABLE_SHARE) | (rows["reason"] != "")]
    named = [
        f"{row.recording} ({row.usable_share:.0%} usable{'; ' + row.reason if row.reason else ''})"
        for row in (doubtful if len(doubtful) else rows[:1]).head(MOST_NAMED).itertuples()
    ]
    more = f", and {len(doubtful) - MOST_NAMED} more" * (len(doubtful) > MOST_NAMED)
    opening = "Look first at" if len(doubtful) else "No recording stands out as poor; the worst is"
    yield f"{opening} {', '.join(named)}{more}."
    if left_out := len(results.recordings) - len(rows):
        yield f"The analyses leave out {counted(left_out, 'other recording')}."


def _interval(low: float, high: float, spec: str) -> str:
    return "" if pd.isna(low) else f" (95% interval {number(low, spec)} to {number(high, spec)})"


def _text(results: StudyResults, scores: pd.DataFrame) -> Iterator[str]:
    people = scores.loc[PEOPLE]
    yield (
        f"Over {pooled_over(results.scores, 'hit_rate')}, {people.hit_rate:.0%} of people's fixations"
        f"{_interval(people.ci_low, people.ci_high, '.0%')} fell in the {HEADLINE_LEVEL_PCT}% of the scene "
        "nearest to text."
    )
    name = scores.loc[scores.index.isin(CHANCES), "hit_rate"].idxmax()
    chance = scores.loc[name]
    low, high = -100 * chance.gap_ci_high, -100 * chance.gap_ci_low
    verdict = "more than" if low > 0 else "less than" if high < 0 else "not clearly different from"
    gap = f"{number(-100 * chance.gap_to_people, '+.0f')} percentage points{_interval(low, high, '+.0f')}"
    if pd.isna(low):
        yield f"The strictest baseline, {name}, gives {chance.hit_rate:.0%}. No test is possible."
    else:
        yield f"That is {verdict} chance: {gap} against the strictest baseline, {name}."


def _nearest_model(results: StudyResults, scores: pd.DataFrame) -> Iterator[str]:
    sources = results.analyses.get("sources", pd.DataFrame(columns=["source", "is_oracle"]))
    fair = scores[scores.index.isin(sources.loc[~sources["is_oracle"].astype(bool), "source"])]
    if (gaps := fair["gap_to_people"].dropna().abs().sort_values()).empty:
        return
    name, best = gaps.index[0], fair.loc[gaps.index[0]]
    yield (
        f"Of the models that were not shown the true text, {variant_label(name)} came nearest to people, "
        f"with a hit rate {number(100 * best.gap_to_people, '+.0f')} points from "
        f"theirs{_interval(100 * best.gap_ci_low, 100 * best.gap_ci_high, '+.0f')}."
    )
    yield f"{variant_label(name)} means: {source_meanings(results)[name]}"
    tests = rows_where(results.analyses.get("variant_tests"), level_pct=HEADLINE_LEVEL_PCT)
    if len(gaps) > 1 and len(tests):
        pair = tests[tests[["source_a", "source_b"]].isin(list(gaps.index[:2])).all(axis=1)]
        if not (pair["p_holm"] < ALPHA).any():
            yield "The data do not show that it differs from the next best."
    yield from drafted_masks(results)


def _contrasts(results: StudyResults) -> Iterator[str]:
    if (table := results.analyses.get("contrasts")) is None:
        return
    overall = table[
        (table["location"] == OVERALL) & (table["task"].fillna("") == "") & (table["family"] != QUALITY)
    ]
    for factor, rows in overall.groupby("factor", sort=False):
        clear = rows[rows["p_value"] < ALPHA].sort_values("p_value")
        named = [
            f"{row.measure} is {significant(row.difference, row.ci_low, row.ci_high)} for {row.level_a} "
            f"against {row.level_b}"
            for row in clear.head(MOST_NAMED).itertuples()
        ]
        tested = f"By {factor}, {len(clear) or 'none'} of {counted(rows['p_value'].count(), 'comparison')}"
        if named:
            yield f"{tested} showed a difference, allowing for their number: {'; '.join(named)}."
        else:
            yield f"{tested} showed a difference, allowing for their number. There may still be one."
    yield from (f"Take care: {warning}." for warning in quality_warnings(table))
