-- What each video shows, likeliest first: the concepts for which a shot is labelled Yes, or reaches a threshold.
--   vidx sql -f concepts_by_video --set threshold=0.5
SELECT path, string_agg(concept, ', ' ORDER BY best DESC, concept) AS concepts
FROM (
    SELECT video_id, concept, max(score) AS best
    FROM shown_concepts(coalesce(getvariable('threshold')::DOUBLE, 0.5)) JOIN shots USING (shot_id)
    GROUP BY video_id, concept
)
JOIN videos USING (video_id)
GROUP BY path
ORDER BY path;
