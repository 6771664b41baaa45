-- Measures inferred from stratified samples, as TRECVID's sample_eval.pl defines them from 2012 on.
-- They build on measures.sql. Sums are ordered, so that the same rows always give the same digits.

-- Each stratum's shots, and those of them judged. The unjudged rows are what gives the sampling rate.
CREATE MACRO stratum_sizes(judgments_table) AS TABLE
SELECT topic, stratum, count(*) AS pooled, count(*) FILTER (judgment >= 0) AS judged
FROM judgment_rows(judgments_table)
GROUP BY topic, stratum;

-- Each topic's estimated number of relevant shots, and the discounted gain of a ranking that has them all on top.
-- As in NIST's script, a grade starts at a fractional rank, and gets one term even when it starts past max_rank.
CREATE MACRO inferred_ideals(judgments_table, max_rank) AS TABLE
WITH _counts AS (
    SELECT topic, stratum, judgment AS grade, count(*) AS shots
    FROM judgment_rows(judgments_table)
    WHERE judgment > 0
    GROUP BY ALL
), _grades AS (
    SELECT c.topic, grade, sum(shots * pooled / judged ORDER BY c.stratum) AS estimate
    FROM _counts AS c
    JOIN stratum_sizes(judgments_table) AS s ON s.topic = c.topic AND s.stratum IS NOT DISTINCT FROM c.stratum
    GROUP BY c.topic, grade
), _placed AS (
    SELECT *, coalesce(sum(estimate) OVER (
        PARTITION BY topic ORDER BY grade DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), 0) AS above
    FROM _grades
)
SELECT
    topic,
    sum(estimate ORDER BY grade) AS inum_rel,
    sum(list_sum(list_transform(
        generate_series(1, least(floor(estimate), greatest(1, ceil(max_rank - above)))::BIGINT),
        lambda i: grade / log2(above + i + 1)
    )) ORDER BY grade) AS ideal_gain
FROM _placed
GROUP BY topic;

-- The relevant shots to expect among a stratum's pooled ones: a third of them while none is judged.
CREATE MACRO expected_relevant(pooled, judged, relevant) AS pooled * (relevant + 1e-5) / (judged + 3e-5);

-- `found` lists, for each rank, the estimated number of relevant shots down to it.
CREATE MACRO inferred_measures(run_table, judgments_table, max_rank) AS TABLE
WITH _rankings AS MATERIALIZED (
    SELECT row_number() OVER () AS ranking, run, topic, listed, grades, strata
    FROM judged_rankings(run_table, judgments_table, max_rank)
), _steps AS (
    -- A shot changes the estimate of its own stratum alone, so the estimate at a rank is a running sum of changes.
    SELECT *, if(grade IS NULL, 0, expected_relevant(pooled, judged, relevant)
        - expected_relevant(pooled - 1, judged - (grade >= 0)::INTEGER, relevant - (grade > 0)::INTEGER)) AS change
    FROM (
        SELECT
            *,
            count(grade) OVER down_to AS pooled,
            (sum((grade >= 0)::INTEGER) OVER down_to)::BIGINT AS judged,
            (sum((grade > 0)::INTEGER) OVER down_to)::BIGINT AS relevant
        FROM (
            SELECT
                ranking, topic, generate_subscripts(grades, 1) AS k, unnest(grades) AS grade, unnest(strata) AS stratum
            FROM _rankings
        )
        WINDOW down_to AS (PARTITION BY ranking, stratum ORDER BY k ROWS UNBOUNDED PRECEDING)
    )
), _estimates AS MATERIALIZED (
    -- In decimals, because a running sum of floats depends on how the rows fall into blocks.
    SELECT *, (sum(change::DECIMAL(30, 18)) OVER (
        PARTITION BY ranking ORDER BY k ROWS UNBOUNDED PRECEDING
    ))::DOUBLE AS estimate
    FROM _steps
), _strata AS (
    SELECT
        ranking, e.stratum,
        -- A hit stands for its stratum's unjudged shots too: in the whole pool for xinfAP, in this run for infNDCG.
        sum((1 + estimate - change) / k ORDER BY k) FILTER (grade > 0) * any_value(s.pooled / s.judged) AS precisions,
        sum(grade / log2(k + 1) ORDER BY k) FILTER (grade > 0) * max(e.pooled) / max(e.judged) AS gain
    FROM _estimates AS e
    JOIN stratum_sizes(judgments_table) AS s ON s.topic = e.topic AND s.stratum IS NOT DISTINCT FROM e.stratum
    GROUP BY ranking, e.stratum
)
SELECT
    run, topic,
    ratio_or_zero(precisions, least(coalesce(inum_rel, 0), max_rank)) AS xinfAP,
    ratio_or_zero(gain, ideal_gain) AS infNDCG,
    coalesce(inum_rel, 0) AS inum_rel,
    coalesce(found[-1], 0) AS inum_rel_ret,
    listed,
    coalesce(found, []) AS found
FROM _rankings
LEFT JOIN inferred_ideals(judgments_table, max_rank) USING (topic)
LEFT JOIN (
    SELECT ranking, sum(precisions ORDER BY stratum) AS precisions, sum(gain ORDER BY stratum) AS gain
    FROM _strata
    GROUP BY ranking
) USING (ranking)
LEFT JOIN (SELECT ranking, list(estimate ORDER BY k) AS found FROM _estimates GROUP BY ranking) USING (ranking);

CREATE MACRO inferred_precision_at(found, cutoff) AS ratio_or_zero(found[:cutoff][-1], cutoff);

-- The points of each inferred precision-recall curve, one for every rank.
CREATE MACRO inferred_precision_recall(run_table, judgments_table, max_rank) AS TABLE
SELECT run, topic, rank, ratio_or_zero(estimate, inum_rel) AS recall, estimate / rank AS precision
FROM (
    SELECT run, topic, inum_rel, unnest(found) AS estimate, generate_subscripts(found, 1) AS rank
    FROM inferred_measures(run_table, judgments_table, max_rank)
);

-- Interpolated precision at recall 0, 0.1, ... 1 (`tenths` 0 to 10), for a table of inferred_measures' rows.
-- NIST walks up from the last rank and closes at most one level a rank, so each level depends on the one above.
CREATE MACRO eleven_point_curve(measures_table) AS TABLE
WITH RECURSIVE _levels AS (
    SELECT run, topic, inum_rel, inum_rel_ret, found, 11 AS tenths, len(found) + 1 AS closed_at
    FROM query_table(measures_table)
    UNION ALL
    SELECT run, topic, inum_rel, inum_rel_ret, found, tenths - 1, CASE
        WHEN (tenths - 1) / 10 * inum_rel > inum_rel_ret THEN closed_at
        ELSE coalesce(list_max(list_transform(
            found[:closed_at - 1], lambda estimate, k: if(estimate < (tenths - 1) / 10 * inum_rel, k, NULL)
        )), 1)
    END
    FROM _levels
    WHERE tenths > 0
)
SELECT run, topic, tenths, CASE
    WHEN tenths / 10 * inum_rel > inum_rel_ret THEN 0
    ELSE coalesce(list_max(list_transform(found, lambda estimate, k: estimate / k)[closed_at:]), 0)
END AS precision
FROM _levels
WHERE tenths <= 10;
