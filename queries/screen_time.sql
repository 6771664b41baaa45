-- How long a concept is on screen in each video, counting the shots that score at least a threshold.
--   vidx sql -f screen_time --set concept=boat --set threshold=0.5
SELECT
    path,
    count(*) AS shots,
    sum(end_s - start_s) AS screen_time_s,
    sum(end_s - start_s) / nullif(duration_s, 0) AS share
FROM concept_scores(coalesce(getvariable('concept'), 'boat'))
JOIN shots USING (shot_id)
JOIN videos USING (video_id)
WHERE score >= coalesce(getvariable('threshold')::DOUBLE, 0.5)
GROUP BY path, duration_s
ORDER BY screen_time_s DESC, path;
