-- A long take is several shots. This keeps the best of each run of neighbours that score alike, so that something
-- which stays in the picture shows once, and something which comes back shows each time.

-- Scores are graded in steps of 15%. Only a shot that is two grades below a peak parts it from a better one, so
-- a dip of less than 13% never does, and one of 25% always does. Scores below 0.001 are all alike.
-- `pieces` names a table of (shot_id, take_id, position, score).
CREATE MACRO best_pieces(pieces) AS TABLE
WITH
    _graded AS MATERIALIZED (SELECT *, floor(ln(greatest(score, 0.001)) / ln(1.15)) AS grade FROM query_table(pieces)),
    _runs AS (
        SELECT *, count(*) FILTER (grade < peak - 1) OVER (PARTITION BY take_id, peak ORDER BY position) AS run
        FROM _graded JOIN (SELECT DISTINCT take_id, grade AS peak FROM _graded) USING (take_id)
    )
SELECT arg_max(shot_id, (score, shot_id)) AS shot_id, arg_max(position, (score, shot_id)) AS position, max(score) AS score
FROM _runs
GROUP BY take_id, peak, run
HAVING max(grade) = peak;

-- Cosines crowd together below 1, where it is the distance left that tells. This keeps their order, and spreads them so
-- that two and a half times the distance is a dip of a quarter. Below 0.76, a dip of a quarter is the smaller step.
CREATE MACRO spread_likeness(score) AS if(score > 0.76, 0.76 * cbrt(0.25 / (1.01 - least(score, 1))), score);
