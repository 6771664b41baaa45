-- The unlabelled shots that a detector is least sure of. Save them as CSV, fill in `label`, and import the file.
--   vidx sql -f label_next --set concept=boat --format csv > next.csv
SELECT shot_id, concept, '?' AS label, path, start_s, end_s, score
FROM fused_scores
ANTI JOIN labels USING (shot_id, concept)
JOIN shots USING (shot_id)
JOIN videos USING (video_id)
WHERE concept = trained_concept(coalesce(getvariable('concept'), 'boat'))
ORDER BY abs(score - 0.5), shot_id DESC
LIMIT 20;
