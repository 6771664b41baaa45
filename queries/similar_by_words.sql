-- The shots that share the most visual words with one shot: histogram intersection, through the postings.
--   vidx sql -f similar_by_words --set shot=shot1_1
WITH wanted AS (
    SELECT channel, word, weight FROM postings WHERE shot_id = coalesce(getvariable('shot'), 'shot1_1')
), shared AS (
    SELECT shot_id, sum(least(postings.weight, wanted.weight)) AS score
    FROM postings JOIN wanted USING (channel, word)
    GROUP BY shot_id
    UNION ALL
    FROM refuse_if(EXISTS (FROM shots) AND NOT EXISTS (FROM wanted), 'There is no such shot, or it has no visual words.')
)
FROM rank_shots('shared', 20);
