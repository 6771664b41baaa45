-- Shots that show one concept and not another.
--   vidx sql -f one_but_not_other --set a=boat --set b=mountain
WITH only_one AS (
    SELECT shot_id, a.score * (1 - b.score) AS score
    FROM concept_scores(coalesce(getvariable('a'), 'boat')) AS a
    JOIN concept_scores(coalesce(getvariable('b'), 'mountain')) AS b USING (shot_id)
)
FROM rank_shots('only_one', 20);
