-- Ranking measures, as trec_eval and TRECVID's fork of it define them. The table macros take the names of
--   a run table:       topic, shot_id, score, and optionally run, to hold several;
--   a judgments table: topic, shot_id, judgment, and optionally stratum.
-- A judgment of 1 or more is relevant, 0 is not, and a negative one is pooled but unjudged.

CREATE MACRO judgment_rows(judgments_table) AS TABLE
FROM query_table(judgments_table) UNION ALL BY NAME (SELECT NULL AS stratum WHERE false);

-- One row for each run and judged topic, even a topic that the run lacks. `shots` lists the first max_rank
-- of the `listed` shots, best first, and `grades` their judgments, with NULL for a shot outside the pool.
-- Ties break as NIST breaks them: by shot id, descending.
CREATE MACRO judged_rankings(run_table, judgments_table, max_rank) AS TABLE
WITH _ranked AS (
    SELECT
        r.run, r.topic, count(*) AS listed,
        list(r.shot_id ORDER BY r.score DESC, r.shot_id DESC)[:max_rank] AS shots,
        list(j.judgment ORDER BY r.score DESC, r.shot_id DESC)[:max_rank] AS grades,
        list(j.stratum ORDER BY r.score DESC, r.shot_id DESC)[:max_rank] AS strata
    FROM (FROM query_table(run_table) UNION ALL BY NAME (SELECT NULL AS run WHERE false)) AS r
    LEFT JOIN judgment_rows(judgments_table) AS j ON j.topic = r.topic AND j.shot_id = r.shot_id
    GROUP BY r.run, r.topic
    HAVING CASE
        WHEN bool_or(isnan(r.score) IS NOT false) THEN error('A score of topic ' || r.topic || ' is NaN or NULL.')
        ELSE true
    END
), _totals AS (
    SELECT topic, count(*) FILTER (judgment > 0) AS num_rel, count(*) FILTER (judgment = 0) AS num_nonrel
    FROM query_table(judgments_table)
    GROUP BY topic
)
SELECT
    runs.run, _totals.topic, num_rel, num_nonrel, coalesce(listed, 0) AS listed,
    coalesce(shots, []) AS shots, coalesce(grades, []) AS grades, coalesce(strata, []) AS strata
FROM (SELECT DISTINCT run FROM _ranked) AS runs
CROSS JOIN _totals
LEFT JOIN _ranked ON _ranked.run IS NOT DISTINCT FROM runs.run AND _ranked.topic = _totals.topic;

CREATE MACRO relevant_ranks(grades) AS
list_filter(list_transform(grades, lambda grade, k: if(grade > 0, k, NULL)), lambda k: k IS NOT NULL);

-- Every measure is 0 where its denominator is, as for a topic without a relevant shot.
CREATE MACRO ratio_or_zero(amount, total) AS coalesce(amount / nullif(total, 0), 0);

CREATE MACRO precision_at(grades, cutoff) AS ratio_or_zero(len(relevant_ranks(grades[:cutoff])), cutoff);

-- The i-th relevant shot has rank ranks[i] in the run, pooled[i] among its pooled shots and judged[i] among its
-- judged ones. So above it are i - 1 relevant, judged[i] - 1 judged and pooled[i] - 1 pooled shots.
CREATE MACRO run_measures(run_table, judgments_table, max_rank) AS TABLE
SELECT
    run, topic,
    ratio_or_zero(precisions, least(num_rel, max_rank)) AS AP,
    ratio_or_zero(precisions, num_rel) AS map,
    ratio_or_zero(inferred_precisions, num_rel) AS infAP,
    precision_at(grades, num_rel) AS Rprec,
    ratio_or_zero(1, ranks[1]) AS recip_rank,
    -- PASCAL's accuracy where the ROC curve has equal error rates. Shots without a judgment play no part.
    coalesce(list_max(list_transform(
        judged, lambda k, i: least(i / num_rel, 1 - ratio_or_zero(k - i, num_nonrel))
    )), 0) AS EER,
    len(grades) AS num_ret, num_rel, len(ranks) AS num_rel_ret, listed, grades
FROM (
    SELECT
        *,
        list_sum(list_transform(ranks, lambda k, i: i / k)) AS precisions,
        -- The smoothing counts a pooled shot as half relevant while none above is judged.
        list_sum(list_transform(
            list_zip(ranks, pooled, judged),
            lambda hit, i: (1 + (hit[2] - 1) * (i - 1 + 1e-5) / (hit[3] - 1 + 2e-5)) / hit[1]
        )) AS inferred_precisions
    FROM (
        SELECT
            *,
            relevant_ranks(grades) AS ranks,
            relevant_ranks(list_filter(grades, lambda grade: grade IS NOT NULL)) AS pooled,
            relevant_ranks(list_filter(grades, lambda grade: grade >= 0)) AS judged
        FROM judged_rankings(run_table, judgments_table, max_rank)
    )
);

-- The points of each precision-recall curve, one for every relevant shot retrieved.
CREATE MACRO precision_recall(run_table, judgments_table, max_rank) AS TABLE
SELECT run, topic, rank, found / num_rel AS recall, found / rank AS precision
FROM (
    SELECT run, topic, num_rel, unnest(ranks) AS rank, generate_subscripts(ranks, 1) AS found
    FROM (SELECT *, relevant_ranks(grades) AS ranks FROM judged_rankings(run_table, judgments_table, max_rank))
);
