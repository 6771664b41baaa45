-- Late fusion: the weighted mean of a concept's probabilities over a list of channels, or over all for NULL.
-- This is what fills fused_scores.
CREATE MACRO fuse(concept_name, channels) AS TABLE
WITH chosen AS (
    SELECT w.channel, w.weight
    FROM fusion_weights AS w
    WHERE w.concept = trained_concept(concept_name)
    QUALIFY CASE
        WHEN channels IS NULL THEN true
        WHEN list_has_all(list(w.channel) OVER (), channels::VARCHAR[])
            THEN list_contains(channels::VARCHAR[], w.channel)
        ELSE error(format('Cannot fuse {}: the channels are {}.', channels::VARCHAR, (list(w.channel) OVER ())::VARCHAR))
    END
)
SELECT s.shot_id, sum(chosen.weight * s.score) / sum(chosen.weight) AS score
FROM scores AS s JOIN chosen USING (channel)
WHERE s.concept = trained_concept(concept_name)
GROUP BY s.shot_id;
