-- The shots that share the most visual words with one shot: histogram intersection, through the postings.
--   vidx sql -f similar_by_words --set shot=shot1_1
WITH wanted AS (
    SELECT channel, word, weight FROM postings WHERE shot_id = coalesce(getvariable('shot'), 'shot1_1')
), shared AS (
    SELECT shot_id, sum(least(postings.weight, wanted.weight)) AS score
    FROM postings JOIN wanted USING (channel, word)
    GROUP BY shot_id
    UNION ALL
    SELECT NULL, NULL FROM wanted
    HAVING if(count(*) = 0 AND EXISTS (FROM shots), error('There is no such shot, or it has no visual words.'), false)
)
FROM rank_shots('shared', 20);
