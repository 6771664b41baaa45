-- How long a concept is on screen in each video: the shots labelled Yes, and unlabelled ones that reach a threshold.
--   vidx sql -f screen_time --set concept=boat --set threshold=0.5
SELECT
    path,
    count(*) AS shots,
    -- Summed as decimals, so that the order of the rows cannot break a tie.
    sum((end_s - start_s)::DECIMAL(18, 9))::DOUBLE AS screen_time_s,
    screen_time_s / nullif(duration_s, 0) AS share
FROM shots_showing(coalesce(getvariable('concept'), 'boat'), coalesce(getvariable('threshold')::DOUBLE, 0.5))
JOIN shots USING (shot_id)
JOIN videos USING (video_id)
GROUP BY path, duration_s
ORDER BY screen_time_s DESC, path;
