-- What each video shows: the concepts that some shot of it scores at least a threshold for, likeliest first.
--   vidx sql -f concepts_by_video --set threshold=0.5
SELECT path, string_agg(concept, ', ' ORDER BY best DESC) AS concepts
FROM (
    SELECT video_id, concept, max(score) AS best
    FROM fused_scores JOIN shots USING (shot_id)
    GROUP BY video_id, concept
)
JOIN videos USING (video_id)
WHERE best >= coalesce(getvariable('threshold')::DOUBLE, 0.5)
GROUP BY path
ORDER BY path;
