-- Shots that show two concepts together.
--   vidx sql -f both_concepts --set a=boat --set b=mountain
WITH both_shown AS (
    SELECT shot_id, a.score * b.score AS score
    FROM concept_scores(coalesce(getvariable('a'), 'boat')) AS a
    JOIN concept_scores(coalesce(getvariable('b'), 'mountain')) AS b USING (shot_id)
)
FROM rank_shots('both_shown', 20);
