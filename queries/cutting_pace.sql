-- How fast each video is cut. The pieces of a long take count as one.
--   vidx sql -f cutting_pace
SELECT path, count(*) AS takes, median(length_s) AS median_take_s, max(length_s) AS longest_take_s
FROM (SELECT video_id, sum(end_s - start_s) AS length_s FROM shots GROUP BY video_id, take_id)
JOIN videos USING (video_id)
WHERE duration_s > 0
GROUP BY path
ORDER BY median_take_s, path;
